"""Finds the loop's file, and puts its parts together."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from msgspec.structs import replace

from reviewtop.formats.ralph_loop.case import (
    Ending,
    LoopCase,
    LoopFacts,
    LoopStanding,
    ending_of,
    iterations_of,
    job_of,
    without_strangers,
)
from reviewtop.formats.ralph_loop.edits import EditSource
from reviewtop.formats.ralph_loop.past import PastSource
from reviewtop.formats.ralph_loop.rules import CANCEL, MOST_BARREN, QUESTIONS, findings_in, outlook_of
from reviewtop.formats.ralph_loop.state import FILE, State, parse_state
from reviewtop.io.files import Stamp, Unreadable, read_optional, stamp
from reviewtop.model.agents import Agent, Clues, Role
from reviewtop.model.decisions import RoundAction
from reviewtop.model.jobs import Hiring
from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding
from reviewtop.runs.evidence import Activity, ActivityKind, Evidence, Placement, Source
from reviewtop.runs.files import Location, Parser, Parsers, RunFiles
from reviewtop.runs.format import Format, Found
from reviewtop.runs.rules.asking import Question
from reviewtop.runs.rules.liveness import commit_activity, make_case, writes
from reviewtop.runs.sources.versions import FileHistory

if TYPE_CHECKING:  # a list of runs needs none of these
    from reviewtop.runs.history.story import Dating, Story
    from reviewtop.runs.output import SpecOutput

_FOLDER = ".claude"
_LATEST_SIGNS = 40


class RalphLoop(Format[LoopCase]):
    name, where = "ralph-loop", f"{_FOLDER}/{FILE}"
    parsers: ClassVar[Parsers] = {FILE: Parser(parse_state)}
    deletes_its_files = True
    clues = Clues(
        format=name,
        hiring=Hiring(
            starts=re.compile(r"(?:ralph-(?:loop|wiggum):)?ralph-loop"),
            lap=re.compile(r"\W{0,4}Ralph iteration (\d{1,15})\b"),
            claim=re.compile(r"<promise>(.*?)</promise>", re.DOTALL),
            endings=(
                ("Ralph loop: Detected <promise>", Ending.PROMISE.value),
                ("Ralph loop: Max iterations", Ending.LIMIT.value),
                ("Ralph loop: ", Ending.BROKEN.value),  # whatever else it says is a reason to give up
                ("cancel-ralph", Ending.CANCELLED.value),
            ),
        ),
    )

    def find(self, project: Path, parts: Sequence[Path]) -> Found:
        if not (found := stamp(path := f"{project}/{self.where}")):
            # So that a loop is seen from its first iteration, which may be short.
            return Found(watched=(project / _FOLDER,))
        place = Placement(project, in_hand=True, session=_session_in(path, found))
        return Found(
            ((Location(project / _FOLDER, {FILE: FILE}, FILE, title=self.name), place),),
            watched=(project / _FOLDER,),
        )

    def is_project(self, folder: Path) -> bool:
        return os.path.lexists(f"{folder}/{self.where}")

    def is_part(self, folder: Path) -> bool:
        return folder.name == _FOLDER and self.is_project(folder.parent)

    def facts(self, files: RunFiles, acts: Sequence[RoundAction], settings: Settings) -> LoopFacts:
        # The hook has no last good contents to go by.
        state: State | None = None if _is_spoilt(files) else files.values.get(FILE)
        return LoopFacts(
            files=replace(files, unreadable=frozenset([FILE]))
            if FILE in files.present and not state
            else files,
            state=state,
            says_complete=bool(state and files.gone),
            running=bool(state and not files.gone),
            resume=f"by telling that session to go on (to end the loop, delete {self.where})",
        )

    def sources(self, history: FileHistory) -> Sequence[Source]:
        return PastSource(history), EditSource()

    def case(self, evidence: Evidence, now: datetime) -> LoopCase:
        evidence = without_strangers(evidence)
        facts, job = cast("LoopFacts", evidence.facts), job_of(evidence.agent(Role.EXECUTOR))
        state, (ending, told) = facts.state, ending_of(evidence, facts.state)
        checked_out = facts.checked_out and not ending and (not job or bool(job.ending))
        is_live = bool(state and not ending and not checked_out)
        standing = LoopStanding(
            harness=self.name,
            resume=facts.resume,
            executing=is_live,
            blockers=(),
            signs=tuple(sign for _, sign in writes(evidence)),
            outlook=outlook_of(evidence, state) if state and is_live else None,
            checked_out=checked_out,
            ending=ending,
            told=told,
            iterations=tuple(iterations_of(evidence)),
        )
        # Its folder holds other things. Anybody may change the project, which revives no stopped loop.
        others = tuple(_changes(facts)) if is_live else ()
        place = replace(evidence.place, in_hand=not checked_out)
        evidence = replace(evidence, place=place, activity=(), task_commits=(), other_commits=others)
        if ending:  # its session has gone on to other things
            evidence = replace(evidence, agents=tuple(_as_it_ended(evidence)))
        return make_case(LoopCase, evidence, standing, now)

    def questions(self) -> Sequence[Question[LoopCase]]:
        return QUESTIONS

    def findings(self, case: LoopCase) -> Iterable[Finding]:
        return findings_in(case)

    def would_change(self, case: LoopCase) -> Iterator[str]:
        if case.life.live:
            yield from super().would_change(case)
            yield (
                "A commit or an edit: working again."
                if case.barren >= MOST_BARREN
                else f"{MOST_BARREN} iterations that change nothing: at risk."
            )

    def not_known(self, case: LoopCase) -> Iterator[str]:
        if case.life.live:
            yield from super().not_known(case)
            if case.facts.edits and not case.facts.edits.whole:
                yield "What it changed in the deepest folders: the project has too many files to look at all."

    def story(self, case: LoopCase, dated: "Dating", most_routine: int | None) -> "Story":
        from reviewtop.formats.ralph_loop.shown import iteration_events
        from reviewtop.runs.history.story import Story

        return Story([list(iteration_events(case))])

    def output(self, case: LoopCase) -> "SpecOutput":
        from reviewtop.formats.ralph_loop.shown import LoopOutput

        return LoopOutput(case)

    def may_vanish(self, case: LoopCase) -> bool:
        return case.standing.checked_out

    def instead(self, case: LoopCase, command: str) -> str:
        if command == "gate":
            return super().instead(case, command)
        if command == "reopen" or case.standing.ending:
            return "For more work, start another loop with /ralph-loop."
        if command == "say":
            return f"Edit the prompt in {self.where}, which the agent gets from its next iteration."
        return f"To stop it at its next pause: {CANCEL}. To steer it, edit the prompt or the limit there."


@lru_cache(maxsize=64)
def _session_in(path: str, version: Stamp) -> str:
    with suppress(Unreadable):
        return parse_state(read_optional(path), path).session
    return ""


def _is_spoilt(files: RunFiles) -> bool:
    return any(problem.code == "loop_not_recognised" for problem in files.problems)


def _changes(facts: LoopFacts) -> Iterator[Activity]:
    yield from map(commit_activity, facts.commits[-_LATEST_SIGNS:])
    for time, path in facts.edits.files[-_LATEST_SIGNS:] if facts.edits else ():
        yield Activity(Role.EXECUTOR, ActivityKind.WRITE, time, f"{one_line(os.path.basename(path))} edited")


def _as_it_ended(evidence: Evidence) -> Iterator[Agent]:
    gone = evidence.files.gone
    for agent in evidence.agents:
        job = job_of(agent)
        ended = job.time if job and job.ending else gone.time if gone else None
        yield replace(agent, last_event=min(filter(None, (agent.last_event, ended)), default=None))
