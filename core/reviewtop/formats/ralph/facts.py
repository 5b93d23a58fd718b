"""The conclusions that depend on the files alone, so that the passing of time does not redo them."""

from collections.abc import Sequence

from msgspec import Struct

from reviewtop.formats.ralph.parse.chat import Message
from reviewtop.formats.ralph.parse.files import SpecFiles
from reviewtop.formats.ralph.parse.signals import Signal
from reviewtop.formats.ralph.parse.tasks import Task
from reviewtop.formats.ralph.rules.blockers import (
    Blocker,
    Hold,
    find_blockers,
    fold_signals,
    only_in_chat,
    releases_by_people,
)
from reviewtop.formats.ralph.rules.convergence import Convergence, derive, last_acknowledgement, last_reply
from reviewtop.formats.ralph.rules.heartbeat import last_from_executor, last_own, same_step_since
from reviewtop.formats.ralph.rules.loop import LoopGate, loop_gate
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.runs.tasks import TaskNames


class Analysis(Struct, frozen=True):
    files: SpecFiles
    actions: tuple[RoundAction, ...]
    settings: Settings
    names: TaskNames
    holds: tuple[Hold, ...]
    blockers: tuple[Blocker, ...]  # as the files have them; the run may have outrun some
    left_in_chat: tuple[Blocker, ...]  # holds that a finished run never released; they block nothing
    convergence: Convergence
    reply: Message | None  # the executor's last word in chat on the active issue
    acknowledgement: Message | None  # the reviewer's, since it last failed that task
    loop_gate: LoopGate
    last_heartbeat: Signal | None
    last_own_heartbeat: Signal | None
    last_from_executor: Signal | None
    same_step_since: Signal | None


def analyse(files: SpecFiles, actions: Sequence[RoundAction], settings: Settings) -> Analysis:
    names = TaskNames([task.id for task in files.tasks.tasks])
    events, beats = files.signals.events, files.signals.heartbeats
    holds = fold_signals(events, names)
    convergence = derive(files, names, [*actions, *releases_by_people(events, names, actions)], settings)
    blockers, issue = find_blockers(files, names, holds, convergence), convergence.issue
    # Most finished runs leave some hold in chat. Only a standing review shows that one still matters.
    unsettled = files.complete and issue is not None
    return Analysis(
        files=files,
        actions=tuple(actions),
        settings=settings,
        names=names,
        holds=tuple(holds),
        blockers=blockers,
        left_in_chat=only_in_chat(files, names, blockers, convergence) if unsettled else (),
        convergence=convergence,
        reply=last_reply(files, names, issue) if issue else None,
        acknowledgement=last_acknowledgement(files, names, issue) if issue else None,
        loop_gate=loop_gate(files),
        last_heartbeat=beats[-1] if beats else None,
        last_own_heartbeat=last_own(beats),
        last_from_executor=last_from_executor(beats),
        same_step_since=same_step_since(beats),
    )


def unreviewed(analysis: Analysis) -> list[Task]:
    """The checked tasks with no verdict."""
    histories = analysis.convergence.histories
    reviewed = {name for name, history in histories.items() if history.reviews[-1].status != "PENDING"}
    return [task for task in analysis.files.tasks.tasks if task.done and task.id and task.id not in reviewed]
