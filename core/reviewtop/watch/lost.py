"""Stand-ins for the runs that can no longer be seen, so that their absence is never taken for calm."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reviewtop.ccb.model import ChainRun, Daemon, DaemonState
from reviewtop.formats.ralph.facts import analyse
from reviewtop.formats.ralph.parse.files import SpecFiles
from reviewtop.formats.ralph.rules.conclusions import READING_GIT
from reviewtop.journal.marks import Marks
from reviewtop.model.settings import Settings
from reviewtop.model.times import LATEST, system_clock
from reviewtop.model.verdict import Attention, Directions, Finding, Step, Verdict, vanished_advice
from reviewtop.runs.case import SpecRun
from reviewtop.runs.evidence import Evidence, Placement
from reviewtop.runs.rules.assess import assess_spec
from reviewtop.watch.snapshot import Run, is_put_away

_RULE = "An unfinished run that goes out of sight is unknown until it is back, or acknowledged."


class _Loss(Struct, frozen=True):
    """Kept as a mark, so that `status --line` and `metrics` know what a watcher saw."""

    id: str
    name: str
    path: str
    project: str
    last_seen: str
    time: datetime


class LostRuns:
    def __init__(self, marks: Marks, settings: Settings, directions_to: Callable[[Path], Directions]) -> None:
        self._marks, self._settings, self._directions_to = marks, settings, directions_to
        self._last_seen: dict[str, Run] = {}

    def note(self, before: Iterable[Run], present: Collection[str]) -> None:
        """Finished and dormant runs go quietly."""
        for run in before:
            if run.id not in present and not is_put_away(run) and run.verdict.cause != READING_GIT:
                self._last_seen[run.id] = run
                loss = _Loss(run.id, run.name, str(run.path), str(run.project), run.extent, system_clock())
                self._marks.set(run.id, "lost", json.dumps(msgspec.to_builtins(loss)))
        for loss in list(self._losses()):
            if loss.id in present:
                self._last_seen.pop(loss.id, None)
                self._marks.set(loss.id, "lost", "")

    def stand_ins(
        self, is_watched: Callable[[Path], bool], problems: Iterable[Finding], now: datetime
    ) -> Iterator[Run]:
        unlisted = {Path(p.ref.file): p for p in problems if p.code == "unreadable_folder" and p.ref}
        explained = set()
        for loss in self._losses():
            path = Path(loss.path)
            if loss.id not in self._last_seen and not is_watched(path):
                continue
            extent = f", at {loss.last_seen}" if loss.last_seen else ""
            advice = vanished_advice(self._directions_to(Path(loss.project)).for_run(loss.name))
            verdict = _unknown("vanished", f"It vanished while unfinished{extent}", advice)
            for folder in unlisted.keys() & path.parents:
                verdict = _unknown("unreadable", unlisted[folder].message, unlisted[folder].fix)
                explained.add(folder)
            if run := self._last_seen.get(loss.id):
                yield replace(run, verdict=verdict, findings=(), valid_until=LATEST)
            elif loss.id == loss.path:
                yield self._blank_spec(path, Path(loss.project), verdict, now)
            else:
                yield ChainRun(
                    id=loss.id,
                    name=loss.name,
                    path=path,
                    project=Path(loss.project),
                    verdict=verdict,
                    findings=(),
                    daemon=Daemon(DaemonState.NOT_RECORDED),
                    valid_until=LATEST,
                )
        for folder in sorted(unlisted.keys() - explained):
            verdict = _unknown("unreadable", unlisted[folder].message, unlisted[folder].fix)
            yield self._blank_spec(folder, folder.parent, verdict, now)

    def _losses(self) -> Iterator[_Loss]:
        for written in self._marks.named("lost").values():
            with suppress(ValueError):
                loss = msgspec.convert(json.loads(written), _Loss)
                if system_clock() - loss.time < self._settings.dormant_after:
                    yield loss

    def _blank_spec(self, folder: Path, project: Path, verdict: Verdict, now: datetime) -> SpecRun:
        evidence = Evidence(Placement(project), SpecFiles(folder))
        run = assess_spec(evidence, analyse(evidence.files, (), self._settings), now)
        return replace(run, verdict=verdict, valid_until=LATEST)


def _unknown(cause: str, headline: str, advice: str) -> Verdict:
    step = Step("Can it be seen?", False, headline, rule=_RULE, deciding=True)
    return Verdict(Attention.UNKNOWN, cause, headline.rstrip("."), advice, steps=(step,))
