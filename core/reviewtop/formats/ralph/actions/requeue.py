"""Edits tasks.md so that one task is the loop's next, and no other is done again.

A loop takes the task at `taskIndex`, and then adds one; resuming it sets that index to the number of checked
boxes. Rewinding it would redo every later task, and unchecking a box would send a resumed loop to the wrong
one. So a checked task gets a fix task where the loop is about to be, and an open one is moved there."""

import re
from collections.abc import Iterator
from itertools import count

from msgspec import Struct

from reviewtop.formats.ralph.parse.tasks import REOPENED, REOPENED_FIELD, SpecTasks
from reviewtop.io.files import decode
from reviewtop.model.text import clean, one_line
from reviewtop.runs.tasks import TASK_ID, Task, task_field

_BOXES = (b"- [ ]", b"- [x]")  # all that the hooks take for a task
_TAG = re.compile(r"\[[^\]]*\] ?")
_COUNTED = re.compile(r"- \[(.)\]")
_KEPT = ("Files", "Done when", "Verify")


class Requeued(Struct, frozen=True):
    data: bytes
    id: str  # of the task that the loop will be given
    added: str  # the new text
    index: int  # its place, as the hooks count
    pointer: int  # what taskIndex must be
    is_last: bool  # no task is open after it
    places: dict[int, int]  # each other task's place, before and after
    after: Task | None  # the task in hand, which comes first

    @property
    def resumes_at(self) -> int:
        return sum(b"- [x]" in line for line in self.data.split(b"\n"))


def requeue(
    data: bytes, tasks: SpecTasks, task: Task, reason: str, pointer: int | None, is_busy: bool
) -> Requeued:
    """`pointer` is a running loop's `taskIndex`. If it `is_busy` with that task, it will add one to it."""
    lines = data.split(b"\n")
    start, end = _extent(task, lines)
    ending = b"\r" if lines[start].endswith(b"\r") else b""
    if task.done:
        new_id = _free_id(task, tasks)
        added, moved = _fix_task(new_id, task, decode(b"\n".join(lines[start + 1 : end])), reason), range(0)
    else:
        new_id, added, moved = task.name, _note(reason), range(start, end)
    ahead = [other for other in yet_to_come(tasks, pointer) if other is not task]
    in_hand = _in_hand(tasks, pointer) if is_busy else None
    if in_hand:
        at = _extent(in_hand, lines)[1]
    elif ahead:
        at = _extent(ahead[0], lines)[0]
    else:
        at = _extent(_work(tasks)[-1], lines)[1]

    # Each line with its old number, so that every place can be counted afresh.
    kept = list(enumerate(lines))
    block = [*kept[moved.start : moved.stop], *((-1, line.encode() + ending) for line in added.split("\n"))]
    if moved and not lines[start].startswith(_BOXES):
        block[0] = start, f"- [ ] {_harmless(task.label)}".encode() + ending
    gap = [(-1, ending)]
    block = block + gap if ahead and not in_hand else gap + block
    before, behind = ([pair for pair in part if pair[0] not in moved] for part in (kept[:at], kept[at:]))
    edited = before + block + (behind or [(-1, b"")])
    was = {n: place for place, n in enumerate(n for n, line in kept if line.startswith(_BOXES))}
    boxes = [n for n, line in edited if line.startswith(_BOXES)]
    places = {was[n]: place for place, n in enumerate(boxes) if n in was}
    index = sum(line.startswith(_BOXES) for _, line in before)
    return Requeued(
        data=b"\n".join(line for _, line in edited),
        id=new_id,
        added=added,
        index=index,
        pointer=places.get(pointer, index) if in_hand and pointer is not None else index,
        is_last=not any(_extent(other, lines)[0] >= at for other in ahead),
        places=places,
        after=in_hand,
    )


def yet_to_come(tasks: SpecTasks, pointer: int | None) -> list[Task]:
    """The open tasks that the loop will reach by itself. With none running, it would start from the top."""
    lines = set(tasks.harness_lines[max(pointer or 0, 0) :])
    return [task for task in _work(tasks) if not task.done and task.ref.line in lines]


def fix_for(task: Task, tasks: SpecTasks) -> Task | None:
    """The open task by which it was already sent back."""
    if task.id:
        return tasks.open_fix_of(task.id)
    opening = f"{REOPENED} {_title(task)}"
    return next((other for other in tasks.tasks if not other.done and other.title.startswith(opening)), None)


def _work(tasks: SpecTasks) -> list[Task]:
    """Less any closing checklist."""
    last = max((n for n, task in enumerate(tasks.tasks) if task.id), default=tasks.total)
    return list(tasks.tasks[: last + 1])


def _in_hand(tasks: SpecTasks, pointer: int | None) -> Task | None:
    """The task pointed at or, as parallel tasks are taken together, the last of its group."""
    task = tasks.pointed_at(pointer)
    if not task or pointer is None:
        return None
    following = tasks.pointed_at(pointer + 1)
    while following and "[P]" in task.ref.excerpt and "[P]" in following.ref.excerpt:
        pointer, task, following = pointer + 1, following, tasks.pointed_at(pointer + 2)
    # If the next is checked too, the index was left behind, and says nothing of what is in hand.
    return None if task.done and following and following.done else task


def _extent(task: Task, lines: list[bytes]) -> tuple[int, int]:
    start = (task.ref.line or 1) - 1
    end = min(task.ref.last_line or start + 1, len(lines))
    while end > start + 1 and not lines[end - 1].strip(b"-*_ \t\r"):
        end -= 1  # a rule belongs to the phase
    return start, end


def _free_id(task: Task, tasks: SpecTasks) -> str:
    taken = {other.id for other in tasks.tasks}
    stem = f"{task.id}." if re.fullmatch(TASK_ID, f"{task.id}.1") else "R"
    return next(f"{stem}{n}" for n in count(1) if f"{stem}{n}" not in taken)


def _title(task: Task) -> str:
    """Without its tags, which would make the fix a parallel task, or one for the verifier."""
    return one_line(_harmless(_TAG.sub("", task.title)), 120)


def _fix_task(new_id: str, task: Task, body: str, reason: str) -> str:
    tag = f"[FIX {task.id}] " if task.id else ""
    return "\n".join(
        (
            f"- [ ] {new_id} {tag}{REOPENED} {_title(task)}",
            f"  - **Do**: A person sent {f'task {task.id}' if task.id else 'that task'} back. "
            "Mend it as they say, and redo no other task:",
            *_quoted(reason),
            *_fields(body),
        )
    )


def _fields(body: str) -> Iterator[str]:
    for name in _KEPT:
        if words := task_field(body, name.lower().removesuffix("s")):
            first, *rest = _harmless(words).split("\n")
            yield f"  - **{name}**:" + ("" if rest else f" {first}")
            yield from (f"    {line}" for line in (first, *rest) if rest)


def _note(reason: str) -> str:
    return "\n".join((f"{REOPENED_FIELD} A person sent this task back:", *_quoted(reason)))


def _quoted(reason: str) -> list[str]:
    return [f"    > {_harmless(line)}".rstrip() for line in reason.strip().splitlines()]


def _harmless(text: str) -> str:
    """The harness counts a box anywhere in a line, and stops for its last words anywhere in the session."""
    cleaned = "\n".join(map(clean, text.split("\n")))
    return _COUNTED.sub(r"- (\1)", cleaned).replace("ALL_TASKS_COMPLETE", "ALL TASKS COMPLETE")
