"""A run at one moment: its ledger, weighed against its other files and its controller."""

import re
from datetime import datetime, timedelta

from msgspec.structs import replace

from reviewtop.formats.superpowers.facts import LedgerFacts
from reviewtop.formats.superpowers.parse.files import LEDGER, PLAN
from reviewtop.model.agents import STOPPED_GRACE, Agent, AgentState, Delegate, Reason, Role
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Step
from reviewtop.runs.case import Case, Outlook, Standing
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts
from reviewtop.runs.rules.liveness import make_case, writes
from reviewtop.runs.tasks import Task

_REPORT = re.compile(r"task-0*(\w+?)-report\.md")
# After so long with nothing written for the run, whatever its session does is something else.
_FINAL_REVIEW_TAKES = timedelta(hours=2)
_FEWEST_PASSED = 3  # two tasks may well be sent out together
_WAITS = "once the controller stops, it waits for you or for a subagent to finish"
_NO_HOOK = Outlook(False, (Step("A stop hook?", False, _WAITS, hoped=None),))


class LedgerCase(Case, frozen=True):
    @property
    def facts(self) -> LedgerFacts:
        return _own(self.evidence.facts)

    @property
    def controller(self) -> Agent | None:
        return self.evidence.agent(Role.EXECUTOR)

    @property
    def delegate(self) -> Delegate | None:
        return self.controller.delegate if self.controller and not self.life.finished else None

    @property
    def unrecorded(self) -> list[str]:
        """The tasks that have a report, and no state in the ledger, unless that is just the one in hand."""
        facts, written = self.facts, self.evidence.written
        # Plans that share a folder leave their reports behind.
        since = written.get(PLAN, self.now) if facts.files.folder.name == "sdd" else EARLIEST
        reported = {
            m[1] for name, time in written.items() if time >= since and (m := _REPORT.fullmatch(name))
        }
        stated = {name for name, thread in facts.threads.items() if any(entry.is_state for entry in thread)}
        found = [task.id for task in facts.tasks.tasks if task.id in reported and task.id not in stated]
        return [] if self.current and found == [self.current.id] else found

    @property
    def passed_over(self) -> str:
        """What the ledger has reached, if it leaves tasks behind that it never completed."""
        facts, tasks = self.facts, self.facts.tasks
        if self.blockers or not tasks.first_open:
            return ""
        if facts.final_review:
            return "the final review"
        if tasks.tasks[-1].done and not any(e.is_state for e in facts.threads.get(tasks.first_open.id, ())):
            return "the last task"
        # It has another word for a completion, such as DONE.
        begun = list(dict.fromkeys(e.tasks[0] for e in facts.ledger.entries if e.is_state and e.tasks))
        return f"task {begun[-1]}" if not tasks.done and len(begun) >= _FEWEST_PASSED else ""

    @property
    def outstanding(self) -> str:
        if self.passed_over:
            return f"it reached {self.passed_over} with {self.facts.tasks.extent} complete"
        if self.unrecorded and LEDGER not in self.files.present:
            return "it has reports, but no ledger"
        return "its reports are ahead of its ledger" if self.unrecorded else ""

    @property
    def stage(self) -> tuple[str, bool]:
        if self.life.finished:
            return "finished", not self.files.gone
        return ("final review", True) if self.facts.tasks.finished else ("execution", False)

    @property
    def anchors(self) -> list[datetime | None]:
        return [self.evidence.last_written, self.evidence.written.get(LEDGER)]

    def to_let_go(self, task: str) -> str:
        return "tell the controller in its session"


def weigh(evidence: Evidence, harness: str, now: datetime) -> LedgerCase:
    facts, controller = _own(evidence.facts), evidence.agent(Role.EXECUTOR)
    if controller:  # one checkout may have several runs, each with a session of its own
        evidence = replace(evidence, place=replace(evidence.place, in_hand=True))
    # Tasks may be skipped on purpose, and the final review then comes all the same.
    at_its_end = facts.final_review and any(task.done for task in facts.tasks.tasks[-1:])
    is_over = facts.tasks.finished or facts.passed_its_final_review or (at_its_end and not controller)
    closing = facts.tasks.finished and facts.running and _may_be_closing(evidence, controller, now)
    standing = Standing(
        harness=harness,
        resume=facts.resume,
        executing=closing or (facts.running and not is_over),
        blockers=facts.blockers,
        signs=tuple(sign for _, sign in writes(evidence)),
        contradicted=facts.tasks.finished and bool(facts.blockers or (closing and controller)),
        outlook=_NO_HOOK,
        named=_in_hand(facts, controller),
    )
    return make_case(LedgerCase, evidence, standing, now)


def has_wound_up(controller: Agent | None) -> bool:
    """Whether it has gone on to the skill that follows the last review."""
    return controller is not None and any(job.ending for job in controller.jobs)


def _may_be_closing(evidence: Evidence, controller: Agent | None, now: datetime) -> bool:
    """Every task is complete, and the review of the whole branch may be under way, or have been cut short."""
    if _own(evidence.facts).passed_its_final_review or has_wound_up(controller):
        return False
    if not controller:
        return True
    if (controller.last_event or now) - evidence.last_written > _FINAL_REVIEW_TAKES:
        return False
    if controller.had_rested is not None:
        return not controller.had_rested
    rests = controller.state is AgentState.TURN_ENDED and now - (controller.since or now) >= STOPPED_GRACE
    return controller.reason is not Reason.EXITED and not (rests and controller.reason is None)


def _in_hand(facts: LedgerFacts, controller: Agent | None) -> Task | None:
    issue, delegate = facts.convergence.issue, controller and controller.delegate
    names = (
        delegate and delegate.task,
        issue and issue.task_id,
        *(blocker.task for blocker in facts.blockers),
    )
    still_open = {task.id: task for task in facts.tasks.tasks if not task.done}
    return next((still_open[name] for name in names if name and name in still_open), None)


def _own(facts: Facts) -> LedgerFacts:
    assert isinstance(facts, LedgerFacts)
    return facts
