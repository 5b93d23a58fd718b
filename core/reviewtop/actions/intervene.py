"""A person's hold, and a person's word to the agents."""

from datetime import datetime

from reviewtop.actions.formats import chat_message, signal_line
from reviewtop.actions.plan import Plan
from reviewtop.actions.writes import Append, read_for_edit, with_final_newline
from reviewtop.io.files import decode
from reviewtop.model.decisions import Decision
from reviewtop.model.errors import UsageError
from reviewtop.model.text import clean, one_line
from reviewtop.spec.parse.files import CHAT, SIGNALS, SpecFiles
from reviewtop.spec.parse.names import ALL_TASKS
from reviewtop.spec.parse.signals import parse_signals
from reviewtop.spec.rules.analysis import Analysis

_LONGEST_TEXT = 20_000


def plan_hold(analysis: Analysis, now: datetime, task: str | None, reason: str) -> Plan:
    files, task, reason = (
        analysis.files,
        chosen_task(analysis, task),
        checked_text(reason, "A hold needs a reason."),
    )
    line = signal_line(files, "HOLD", task, "active", reason, now)
    entry = Decision("hold", now, "held", f"HOLD on {task}: {one_line(reason)}", task, detail=line.strip())
    return Plan(entry, (Append(files.folder / SIGNALS, line),), warnings=unseen_warning(files))


def plan_say(analysis: Analysis, now: datetime, task: str | None, text: str) -> Plan:
    task, text = chosen_task(analysis, task), checked_text(text, "There is nothing to say.")
    read_for_edit(analysis.files.folder / CHAT)  # refuses a pipe or a folder in its place
    entry = Decision("say", now, "said", f"Said in chat: {one_line(text)}", task, detail=clean(text))
    return Plan(entry, (Append(analysis.files.folder / CHAT, chat_message("All", task, "OVER", text, now)),))


def chosen_task(analysis: Analysis, written: str | None) -> str:
    """The task named, or else the first open one."""
    tasks = analysis.files.tasks
    if not written:
        return (tasks.first_open.id if tasks.first_open else "") or ALL_TASKS
    found = analysis.names.resolve(one_line(written))
    if len(found) != 1 or not (found[0] == ALL_TASKS or found[0] in analysis.names):
        raise UsageError(f"tasks.md has no task {one_line(written, 60)}; give one task id, or all.")
    return found[0]


def checked_text(text: str, if_empty: str) -> str:
    if not text.strip():
        raise UsageError(if_empty)
    if len(text) > _LONGEST_TEXT:
        raise UsageError(f"The text is over {_LONGEST_TEXT:,} characters.")
    return text.encode(errors="replace").decode()


def unseen_warning(files: SpecFiles) -> tuple[str, ...]:
    """Says so if an event appended now would come after a line at which the harness gives up."""
    _, data = read_for_edit(files.folder / SIGNALS)
    error = parse_signals(decode(with_final_newline(data)) + "{}\n", SIGNALS).syntax_error
    return (
        (f"The harness will not see this: it stops reading at {error.ref.label}. Repair that line.",)
        if error
        else ()
    )
