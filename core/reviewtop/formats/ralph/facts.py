"""The conclusions that depend on the files alone, so that the passing of time does not redo them."""

from collections.abc import Sequence
from typing import cast

from reviewtop.formats.ralph.parse.chat import Message
from reviewtop.formats.ralph.parse.files import REVIEWS, SpecFiles, spec_files
from reviewtop.formats.ralph.parse.signals import Signal
from reviewtop.formats.ralph.parse.tasks import SpecTasks
from reviewtop.formats.ralph.rules.blockers import (
    Hold,
    SpecBlocker,
    find_blockers,
    fold_signals,
    only_in_chat,
    releases_by_people,
)
from reviewtop.formats.ralph.rules.convergence import Rounds, derive, last_acknowledgement, last_reply
from reviewtop.formats.ralph.rules.heartbeat import last_from_executor, last_own, same_step_since
from reviewtop.formats.ralph.rules.loop import LoopGate, loop_gate
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import RunFiles
from reviewtop.runs.tasks import TaskNames


class RalphFacts(Facts, frozen=True, kw_only=True):
    files: SpecFiles
    tasks: SpecTasks
    actions: tuple[RoundAction, ...]
    settings: Settings
    holds: tuple[Hold, ...]
    blockers: tuple[SpecBlocker, ...]  # as the files have them; the run may have outrun some
    leftovers: tuple[SpecBlocker, ...]  # in chat
    convergence: Rounds
    reply: Message | None  # the executor's last word in chat on the active issue
    acknowledgement: Message | None  # the reviewer's, since it last failed that task
    loop_gate: LoopGate
    last_heartbeat: Signal | None
    last_own_heartbeat: Signal | None
    last_from_executor: Signal | None
    same_step_since: Signal | None

    @property
    def goal(self) -> str:
        return " ".join(note.text for note in self.files.progress.goal)

    def notes_on(self, task: str) -> list[str]:
        return [note.text for note in self.files.progress.completed if note.text.startswith(f"{task} ")]


def facts_of(evidence: Evidence) -> RalphFacts:
    return cast("RalphFacts", evidence.facts)


def analyse(read: RunFiles, actions: Sequence[RoundAction], settings: Settings) -> RalphFacts:
    files = spec_files(read)
    names = TaskNames([task.id for task in files.tasks.tasks])
    events, beats = files.signals.events, files.signals.heartbeats
    holds = fold_signals(events, names)
    convergence = derive(files, names, [*actions, *releases_by_people(events, names, actions)], settings)
    blockers, issue = find_blockers(files, names, holds, convergence), convergence.issue
    # Most finished runs leave some hold in chat. Only a standing review shows that one still matters.
    unsettled = files.complete and issue is not None
    return RalphFacts(
        files=files,
        tasks=files.tasks,
        says_complete=files.complete,
        running=files.state is not None,
        phase=files.state.phase if files.state else None,
        pointed=files.tasks.pointed_at(files.state.task_index) if files.state else None,
        reviews=files.reviews,
        has_reviewer=REVIEWS in read.present,
        actions=tuple(actions),
        settings=settings,
        holds=tuple(holds),
        blockers=blockers,
        leftovers=only_in_chat(files, names, blockers, convergence) if unsettled else (),
        convergence=convergence,
        reply=last_reply(files, names, issue) if issue else None,
        acknowledgement=last_acknowledgement(files, names, issue) if issue else None,
        loop_gate=loop_gate(files),
        last_heartbeat=beats[-1] if beats else None,
        last_own_heartbeat=last_own(beats),
        last_from_executor=last_from_executor(beats),
        same_step_since=same_step_since(beats),
    )
