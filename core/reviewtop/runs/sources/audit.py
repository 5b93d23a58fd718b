"""The audit's doubts. A watcher has them worked out in the background, and no verdict waits for that."""

from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import Stamp, stamp
from reviewtop.journal.summaries import Shelf, code_mark, mark_of
from reviewtop.model.audit import Inspection
from reviewtop.model.text import one_line
from reviewtop.model.times import Moment
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts
from reviewtop.runs.sources.versions import FileHistory

if TYPE_CHECKING:  # a list of runs seldom needs the audit's rules
    from reviewtop.runs.audit.examiner import Examiner
    from reviewtop.runs.format import Format

_DOUBTS, _MEMORY = "doubts", "audit"  # a run's rows on the shelf


class _Answer(Struct, frozen=True):
    question: str
    inspection: Inspection
    looked_at: dict[str, Stamp | None] = {}

    def holds_for(self, question: str) -> bool:
        return self.question == question and all(stamp(path) == then for path, then in self.looked_at.items())


def _has_work(facts: Facts) -> bool:
    return bool(facts.tasks.done or facts.says_complete or facts.began)


class AuditSource:
    def __init__(self, history: FileHistory, format: "Format[Any]", shelf: Shelf, waits: bool) -> None:
        self._history, self._format, self._shelf, self._waits = history, format, shelf, waits
        self._answer: _Answer | None = None
        self._shelved: _Answer | None = None
        self._asking = ""
        self._examiner: Examiner | None = None

    @property
    def examiner(self) -> "Examiner":
        from reviewtop.runs.audit.examiner import Examiner
        from reviewtop.runs.audit.reader import Memory

        if not (examiner := self._examiner):
            memory = self._shelf.get(self._history.location.id, _MEMORY, Memory)
            examiner = self._examiner = Examiner(self._history, self._format, memory)
        return examiner

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        last_sign = max((evidence.last_written, *(sign.time for sign in evidence.task_commits)))
        is_recent, wanted = moment.time - last_sign <= evidence.settings.dormant_after, evidence.place.audited
        if moment.past or not (is_recent if wanted is None else wanted) or not evidence.files.tasks_known:
            return evidence
        if not _has_work(evidence.facts):
            return replace(evidence, inspection=Inspection(evidence.facts.doubts))
        run, question = self._history.location.id, self._question(evidence)
        if not self._answer:
            self._answer = self._shelved = self._shelf.get(run, _DOUBTS, _Answer)
        if not (evidence.awaiting_git or (self._answer and self._answer.holds_for(question))):
            if self._waits:
                self._work_out(question, evidence)
                self._shelf.put(run, _MEMORY, self.examiner.memory)
            elif self._asking != question:
                self._asking = question
                self._history.git.backlog[self] = partial(self._work_out, question, evidence)
        answer = self._answer
        if answer and answer is not self._shelved:
            self._shelf.put(run, _DOUBTS, answer)
            self._shelved = answer
        is_current = answer is not None and answer.question == question and not self._asking
        if is_current and self._examiner and not (self._waits or wanted or evidence.place.in_hand):
            # What it has read is as large as the run, and only the run in hand or on screen soon needs it.
            if not evidence.facts.complete:
                self._shelf.put(run, _MEMORY, self._examiner.memory)
            self._examiner = None
        return replace(evidence, inspection=answer and answer.inspection, inspecting=not is_current)

    def inspect(self, evidence: Evidence) -> Inspection:
        """Now, on any thread, and even if it is dormant."""
        if has_work := _has_work(evidence.facts):
            self._work_out(self._question(evidence), evidence)
        return self._answer.inspection if self._answer and has_work else Inspection(evidence.facts.doubts)

    def _question(self, evidence: Evidence) -> str:
        """Differs when anything does that the doubts depend on, but for the files that they looked at."""
        log, location = self._history.git.log, evidence.files.location
        elsewhere = (role for role, name in location.files.items() if "/" in name)  # such as its plan
        roles = location.ticks, self._format.reviews_role, *elsewhere
        head = log.commits[0].sha if log.commits else log.note
        state = evidence.facts.complete, evidence.place.in_hand, log.failed, log.partial, sorted(log.ends)
        return mark_of(code_mark(), head, [evidence.digests.get(role) for role in roles], state)

    def _work_out(self, question: str, evidence: Evidence) -> None:
        from reviewtop.runs.audit.doubts import inspect

        try:
            examined = self.examiner.examine(evidence, lambda done, total: None)
            self._answer = _Answer(question, inspect(examined), examined.looked_at)
        except Exception as error:
            self._answer = _Answer(question, Inspection(evidence.facts.doubts, fault=one_line(repr(error))))
        if self._asking == question:
            self._asking = ""
