"""Joins the plan's tasks with what the ledger says of each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from reviewtop.formats.superpowers.parse.files import LEDGER, PLAN
from reviewtop.formats.superpowers.parse.ledger import Entry, Ledger, Said
from reviewtop.formats.superpowers.parse.plan import Plan
from reviewtop.formats.superpowers.rules.doubts import doubts, with_rulings_counted
from reviewtop.formats.superpowers.rules.final import final_history, passes
from reviewtop.formats.superpowers.rules.reviews import convergence, is_inline, reviews_of
from reviewtop.model.audit import Doubt
from reviewtop.model.text import one_line
from reviewtop.runs.facts import Blocker, Facts, Span
from reviewtop.runs.files import RunFiles
from reviewtop.runs.tasks import ALL_TASKS, Task, TaskList

_NUMBER = re.compile(r"\d+")
_RANGE = re.compile(r"\b([0-9a-f]{7,40})\.\.\.?([0-9a-f]{7,40})\b")
_BARE_COMMIT = re.compile(r"\b[0-9a-f]{7,40}\b")
_ONE_COMMIT = re.compile(r"\bcommits? ([0-9a-f]{7,40})\b(?!\.\.)")
_LEAD_IN = re.compile(r"(?i:blocked)\W*")

Threads = Mapping[str, Sequence[Entry]]


class _SoFar(TaskList, frozen=True):
    @property
    def open_ended(self) -> bool:
        return True


class LedgerFacts(Facts, frozen=True, kw_only=True, dict=True):
    ledger: Ledger
    threads: Threads  # by task, oldest first
    final_review: Entry | None = None  # the last word on it

    @property
    def passed_its_final_review(self) -> bool:
        return self.final_review is not None and passes(self.final_review.text)

    def summed_up(self, doubts: Sequence[Doubt]) -> Sequence[Doubt]:
        return list(with_rulings_counted(doubts))

    def notes_on(self, task: str) -> list[str]:
        return [entry.text for entry in self.threads.get(task, ()) if entry.is_state]


def analyse(files: RunFiles) -> LedgerFacts:
    ledger, plan = files.values.get(LEDGER, Ledger()), files.values.get(PLAN, Plan())
    threads, written = _threads(ledger, plan)
    last_state = max((entry.ref.line or 0 for entry in ledger.entries if entry.is_state), default=0)
    listed = tuple(_tasks(plan, threads, written))
    finals = list(_finals(ledger, last_state if plan.tasks and all(task.done for task in listed) else None))
    # With no plan to count by, only the review of the whole branch shows that the last task was the last.
    reviewed_whole = any((entry.ref.line or 0) > last_state for entry in finals)
    tasks = (TaskList if plan.tasks or reviewed_whole else _SoFar)(
        listed, PLAN in files.values and not listed
    )
    blockers = tuple(_blockers(ledger, threads, tasks, last_state))
    reviews = {name: tuple(reviews_of(name, thread)) for name, thread in threads.items()}
    rounds = convergence(tasks, threads, reviews)
    if whole := final_history(ledger, finals):
        rounds = replace(rounds, histories={ALL_TASKS: whole, **rounds.histories})
        of_tasks = {review.ref for each in reviews.values() for review in each}
        reviews[ALL_TASKS] = tuple(review for review in whole.reviews if review.ref not in of_tasks)
    closing = {entry.ref: entry.text for entry in finals}
    closing |= {review.ref: review.title for review in (whole.reviews if whole else ())}
    completions = [entry for entry in ledger.entries if entry.said is Said.COMPLETE]
    return LedgerFacts(
        files=files,
        tasks=tasks,
        running=not files.gone,
        reviews=tuple(sorted((r for each in reviews.values() for r in each), key=lambda r: r.ref.line or 0)),
        has_reviewer=not (completions and all(map(is_inline, completions))),
        convergence=rounds,
        blockers=() if files.gone else blockers,
        resume="by telling it to go on with the plan",
        doubts=tuple(doubts(ledger, threads)),
        spans=tuple(_spans(threads)),
        final_words=tuple(sorted(closing.items(), key=lambda said: said[0].line or 0)),
        ledger=ledger,
        threads=threads,
        final_review=finals[-1] if finals and reviewed_whole else None,
    )


def _finals(ledger: Ledger, completed_at: int | None) -> Iterator[Entry]:
    """A bare "Ready to merge?" is about the branch only after a final review, or the last task."""
    has_begun = False
    for entry in ledger.entries:
        is_last = completed_at is not None and (entry.ref.line or 0) > completed_at
        if entry.said is Said.FINAL or (entry.said is Said.MERGE and (has_begun or is_last)):
            has_begun = True
            yield entry


def _threads(ledger: Ledger, plan: Plan) -> tuple[Threads, Mapping[str, Mapping[str, bool]]]:
    """With whether the ledger completes each name by which it knows a task, such as 4, 4a and 4b."""
    planned = {task.id for task in plan.tasks}
    threads: dict[str, list[Entry]] = defaultdict(list)
    written: dict[str, dict[str, bool]] = defaultdict(dict)
    # "Task 2 (T1)" gives the plan's own name, which holds for every line on task 2.
    renamed = {
        e.tasks[0]: e.aside for e in ledger.entries if e.aside in planned and e.tasks[0] not in planned
    }
    for entry in ledger.entries:
        for name in entry.tasks:
            bare = name[1:] if name[0] == "T" and name[1:2].isdecimal() else name
            exact = next((n for n in (renamed.get(name), name, bare, f"T{bare}") if n in planned), None)
            number = _NUMBER.match(bare)
            task = exact or (number[0] if number and (number[0] in planned or not planned) else bare)
            if entry not in threads[task][-1:]:
                threads[task].append(entry)
            if entry.is_state or entry.said is Said.PENDING:
                part = exact or bare
                written[task][part] = written[task].get(part, False) or entry.said is Said.COMPLETE
    return dict(threads), dict(written)


def _tasks(plan: Plan, threads: Threads, written: Mapping[str, Mapping[str, bool]]) -> Iterator[Task]:
    unplanned = (
        Task(name, "", len(ref.excerpt), False, "", ref)
        for name in sorted(written, key=lambda name: (len(name), name))
        for ref in (threads[name][0].ref,)
    )
    for task in plan.tasks or unplanned:
        said = written.get(task.id, {})
        parts = {*plan.parts.get(task.id, ()), *said}
        # One part that is done says nothing of the others, unless the plan lists them.
        by_parts = (len(parts) > 1 or task.id in plan.parts) and all(said.get(part) for part in parts)
        yield replace(task, done=True, files=()) if said.get(task.id) or by_parts else task


def _blockers(ledger: Ledger, threads: Threads, tasks: TaskList, last_state: int) -> Iterator[Blocker]:
    """The line stays after it is lifted, so any later state of that task ends it."""
    done = set(tasks.checked)
    about_the_run = [e for e in ledger.entries if not e.tasks and e.said in (Said.BLOCKED, Said.FINAL)]
    for name, thread in (*threads.items(), ("", about_the_run)):
        last = next((entry for entry in reversed(thread) if entry.is_state or not name), None)
        if last and last.said is Said.BLOCKED and (name not in done or last.ref.line == last_state):
            reason = one_line(_LEAD_IN.sub("", last.text, count=1), 400)
            yield Blocker("ledger", "BLOCKED", name, reason or "no reason is given", last.ref)


def _spans(threads: Threads) -> Iterator[Span]:
    for name, thread in threads.items():
        for entry in (entry for entry in thread if entry.said in (Said.COMPLETE, Said.ROUND)):
            if found := _RANGE.search(entry.text[:600]):
                yield Span(name, found[1], found[2])
            elif found := _ONE_COMMIT.search(entry.text[:200]):
                yield Span(name, "", found[1])
            elif entry.said is Said.COMPLETE:
                yield from (Span(name, "", sha) for sha in _BARE_COMMIT.findall(entry.text[:80]))
