"""Provides stand-ins for runs that can no longer be seen, so that absence is never taken for calm."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from reviewtop.journal.marks import Marks
from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import system_clock
from reviewtop.model.verdict import (
    MISSING_PATH,
    Attention,
    Directions,
    Finding,
    Step,
    Verdict,
    vanished_advice,
)
from reviewtop.runs.detail import Detail
from reviewtop.runs.reading import blank_run

_RULE = "An unfinished run that goes out of sight is unknown until it is back, or acknowledged."
# The problems that hide whatever runs a folder holds, and the cause that each gives them.
_HIDING = {"unreadable_folder": "unreadable", "internal_error": "unreadable", MISSING_PATH: MISSING_PATH}


class _Loss(Struct, frozen=True):
    """Kept as a mark, so that `status --line` and `metrics` know what a watcher saw."""

    id: str
    name: str
    path: str
    project: str
    last_seen: str
    time: datetime


class LostRuns:
    problems: Iterable[Finding] = ()
    wanted: str | None = None

    def __init__(
        self, marks: Marks, journal: Journal, settings: Settings, directions_to: Callable[[Path], Directions]
    ) -> None:
        self.opened: dict[str, Detail] = {}
        self._marks, self._journal, self._settings, self._directions_to = (
            marks,
            journal,
            settings,
            directions_to,
        )
        self._last_seen: dict[str, Detail] = {}
        self._summaries: tuple[RunSummary, ...] = ()

    def note(self, before: Iterable[Detail], present: Collection[str]) -> None:
        for run in before:
            if run.id not in present and not (_goes_quietly(run.summary) or run.may_vanish()):
                self._last_seen[run.id] = run
                loss = _Loss(
                    run.id, run.name, str(run.path), str(run.project), run.summary.extent, system_clock()
                )
                self._marks.set(run.id, "lost", json.dumps(msgspec.to_builtins(loss)))
        for loss in list(self._losses()):
            if loss.id in present:
                self._last_seen.pop(loss.id, None)
                self._marks.set(loss.id, "lost", "")

    def stand_in(
        self, is_watched: Callable[[Path], bool], problems: Iterable[Finding], now: datetime
    ) -> None:
        self.opened = {run.id: run for run in self._stand_ins(is_watched, problems, now)}
        summaries = tuple(run.summary for run in self.opened.values())
        self._summaries = self._summaries if summaries == self._summaries else summaries

    def folders(self) -> Collection[Path]:
        return ()

    def refresh(self, hints: Collection[Path] | None) -> None:
        """It has no files."""

    def summaries(self, now: datetime) -> tuple[RunSummary, ...]:
        return self._summaries

    def open(self, run_id: str, moment: datetime | None = None) -> Detail | None:
        return self.opened.get(run_id)

    def as_of(self, moment: datetime) -> Iterable[Detail]:
        return ()

    def _stand_ins(
        self, is_watched: Callable[[Path], bool], problems: Iterable[Finding], now: datetime
    ) -> Iterator[Detail]:
        unlisted = {Path(p.ref.file): p for p in problems if p.code in _HIDING and p.ref}
        explained = set()
        for loss in self._losses():
            if loss.id not in self._last_seen and not is_watched(Path(loss.path)):
                continue
            extent = f", at {loss.last_seen}" if loss.last_seen else ""
            advice = vanished_advice(self._directions_to(Path(loss.project)).for_run(loss.name))
            verdict = _unknown("vanished", f"It vanished while unfinished{extent}", advice)
            for folder in unlisted.keys() & {Path(loss.path), *Path(loss.path).parents}:
                verdict = _hidden_by(unlisted[folder])
                explained.add(folder)
            yield (self._last_seen.get(loss.id) or self._blank(loss, verdict, now)).out_of_sight(verdict)
        for folder in sorted(unlisted.keys() - explained):
            verdict = _hidden_by(unlisted[folder])
            yield blank_run(folder, folder.parent, self._settings, self._journal, now).out_of_sight(verdict)

    def _blank(self, loss: _Loss, verdict: Verdict, now: datetime) -> Detail:
        path, project = Path(loss.path), Path(loss.project)
        if loss.id == loss.path:
            return blank_run(path, project, self._settings, self._journal, now)
        from reviewtop.ccb.detail import blank_chain  # most projects have no CCB

        return blank_chain(loss.id, loss.name, path, project, verdict, self._journal)

    def _losses(self) -> Iterator[_Loss]:
        for written in self._marks.named("lost").values():
            with suppress(ValueError, msgspec.ValidationError):
                loss = msgspec.convert(json.loads(written), _Loss)
                if system_clock() - loss.time < self._settings.dormant_after:
                    yield loss


def _goes_quietly(run: RunSummary) -> bool:
    was_repaired = run.stands_in and os.path.lexists(run.path)
    return run.is_put_away or run.is_unjudged or was_repaired


def _hidden_by(problem: Finding) -> Verdict:
    return _unknown(_HIDING[problem.code], problem.message, problem.fix)


def _unknown(cause: str, headline: str, advice: str) -> Verdict:
    step = Step("Can it be seen?", False, headline, rule=_RULE, deciding=True)
    return Verdict(Attention.UNKNOWN, cause, headline.rstrip("."), advice, steps=(step,))
