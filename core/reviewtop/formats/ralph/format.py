"""smart-ralph and its kin: RalphHarness, the Codex port and speckit."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.clues import CLUES
from reviewtop.formats.ralph.facts import analyse
from reviewtop.formats.ralph.find import find_specs, is_project, is_spec, is_specs_folder
from reviewtop.formats.ralph.parse.files import PARSERS, REVIEWS, SPECKIT_STATE, STATE
from reviewtop.formats.ralph.parse.harnesses import HARNESSES
from reviewtop.formats.ralph.plugins import SETTINGS_FILES
from reviewtop.formats.ralph.rules.findings import in_the_run
from reviewtop.formats.ralph.rules.loop_questions import (
    are_its_files_readable,
    do_its_tasks_and_state_agree,
    does_a_hold_stop_the_loop,
    does_anything_else_block,
    is_a_signal_open,
    is_it_live,
    is_its_harness_known,
)
from reviewtop.formats.ralph.rules.lost_hold import does_your_hold_stand
from reviewtop.formats.ralph.rules.reopened import was_it_resumed
from reviewtop.formats.ralph.rules.review_questions import (
    are_the_rounds_used_up,
    has_the_executor_replied,
    has_the_reviewer_moved_on,
    is_a_task_unresolved,
    is_the_heartbeat_fresh,
    is_the_reviewer_heard,
)
from reviewtop.formats.ralph.rules.standing import standing
from reviewtop.formats.ralph.sources import StateSource
from reviewtop.io.files import has_any
from reviewtop.model.audit import Remark
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.model.verdict import Finding
from reviewtop.runs.evidence import Evidence, Source
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import Location, RunFiles
from reviewtop.runs.format import Format, Found
from reviewtop.runs.rules.agents import is_its_executor_at_work
from reviewtop.runs.rules.asking import Question
from reviewtop.runs.rules.liveness import make_case
from reviewtop.runs.rules.objections import did_it_finish_over_an_objection, is_it_converging, unanswered
from reviewtop.runs.rules.questions import (
    is_it_active,
    is_it_dormant,
    is_it_going_in_circles,
    is_it_within_its_limit,
)
from reviewtop.runs.sources.versions import FileHistory
from reviewtop.runs.tasks import TaskList

if TYPE_CHECKING:  # a list of runs needs none of these
    from reviewtop.actions.plan import Action, Offer
    from reviewtop.runs.history.story import Dating, Story
    from reviewtop.runs.output import SpecOutput

_QUESTIONS: Sequence[Question[RalphCase]] = (
    is_a_signal_open,
    are_its_files_readable,
    do_its_tasks_and_state_agree,
    does_anything_else_block,
    does_your_hold_stand,
    is_the_heartbeat_fresh,
    is_a_task_unresolved,
    has_the_executor_replied,
    has_the_reviewer_moved_on,
    are_the_rounds_used_up,
    is_it_converging,
    did_it_finish_over_an_objection,
    does_a_hold_stop_the_loop,
    was_it_resumed,
    is_it_active,
    is_it_dormant,
    is_its_executor_at_work,
    is_it_live,
    is_it_within_its_limit,
    is_it_going_in_circles,
    is_the_reviewer_heard,
    is_its_harness_known,
)


class Ralph(Format[RalphCase]):
    name, title, where = "ralph", "RalphHarness and smart-ralph", "specs/NAME/"
    parsers = PARSERS
    harnesses = tuple(HARNESSES)
    settings_files = SETTINGS_FILES
    clues = CLUES
    reviews_role = REVIEWS

    def find(self, project: Path, parts: Sequence[Path]) -> Found:
        return find_specs(project, parts)

    def facts(self, files: RunFiles, acts: Sequence[RoundAction], settings: Settings) -> Facts:
        return analyse(files, acts, settings)

    def is_project(self, folder: Path) -> bool:
        return is_project(folder)

    def is_run(self, folder: Path) -> bool:
        return has_any(folder, PARSERS)

    def is_part(self, folder: Path) -> bool:
        return is_spec(folder) or is_specs_folder(folder)

    def may_be_running(self, location: Location) -> bool:
        return has_any(location.folder, (STATE, SPECKIT_STATE))

    def sources(self, history: FileHistory) -> Sequence[Source]:
        return (StateSource(history),)

    def tasks_in(self, value: Any, files: RunFiles) -> TaskList:
        return cast("TaskList", value)

    def case(self, evidence: Evidence, now: datetime) -> RalphCase:
        return make_case(RalphCase, evidence, standing(evidence, now), now)

    def questions(self) -> Sequence[Question[RalphCase]]:
        return _QUESTIONS

    def findings(self, case: RalphCase) -> Iterable[Finding]:
        return in_the_run(case)

    def would_change(self, case: RalphCase) -> Iterator[str]:
        if any(blocker.is_open_signal for blocker in case.blockers):
            yield "A release closes the signal; a fresh heartbeat does not."
        if case.life.finished and not unanswered(case):
            return
        yield from super().would_change(case)
        if case.life.finished:
            return
        if case.heartbeat.fresh:
            yield f"{case.facts.settings.stale_minutes}m without a heartbeat: failed reviews count as rounds."
        if issue := case.facts.convergence.issue:
            if not case.heartbeat.fresh:
                yield f"A new heartbeat: counting pauses at {issue.rounds}."
            yield f"Task {issue.task_id} passed, resolved or released: back to 0."

    def not_known(self, case: RalphCase) -> Iterator[str]:
        if case.facts.convergence.issue:
            yield "The reviewer's own count, which it keeps in memory."
        yield from super().not_known(case)

    def story(self, case: RalphCase, dated: "Dating", most_routine: int | None) -> "Story":
        from reviewtop.formats.ralph.story import tell

        return tell(case, dated, most_routine)

    def remarks(self, case: RalphCase) -> Iterable[Remark]:
        from reviewtop.formats.ralph.remarks import said_in_chat

        return said_in_chat(case)

    def output(self, case: RalphCase) -> "SpecOutput":
        from reviewtop.formats.ralph.output import RalphOutput

        return RalphOutput(case)

    def offers(self, case: RalphCase) -> Sequence["Offer"]:
        from reviewtop.formats.ralph.actions.offers import offers

        return offers(case)

    def instead(self, case: RalphCase, command: str) -> str:
        if not (why := case.why_no_loop.partition(", since ")[2]):
            return super().instead(case, command)
        return f"{super().instead(case, command)} If a ralph plugin is to run it: {why}."

    def beat(self, case: RalphCase, now: datetime) -> "Action | None":
        from reviewtop.formats.ralph.actions.offers import beat

        return beat(case, now)
