"""Provides the runs of every host that the paths name. No host waits for another."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from reviewtop.hosts.carrier import Carrier
from reviewtop.hosts.host import Heard, Host
from reviewtop.hosts.messages import Extras, Manner, Run, Wants
from reviewtop.hosts.remote_run import RemoteRun, host_summary, out_of_sight
from reviewtop.io import background
from reviewtop.journal.marks import Marks
from reviewtop.journal.store import Journal
from reviewtop.model.addresses import Address
from reviewtop.model.settings import HostSettings, Settings
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import Finding
from reviewtop.runs.detail import Detail, Output
from reviewtop.runs.reading import blank_run

# A long list is slow to sort and draw, and in one there is always some age that has just gone up.
_LONG_LIST, _AGES_SECONDS = 100, 15.0
_BURST_SECONDS = 0.2  # news that follows other news this closely waits for the next look, a second at most
_EXTRAS_SECONDS = 30.0  # for which one answer serves a digest or a document
_ENDING_SECONDS = 0.5


class Hosts:
    """A watcher calls `start`, and a command `ask`."""

    def __init__(
        self, addresses: Sequence[Address], settings: Settings, journal: Journal, marks: Marks
    ) -> None:
        self.opened: dict[str, Detail] = {}
        self.wanted: str | None = None
        self.manner, self.is_unasked = Manner(), True
        self.acknowledged: frozenset[str] = frozenset()  # each on its host
        self.awaited: frozenset[str] = frozenset()
        self.problems: tuple[Finding, ...] = ()
        self.searched: tuple[Path, ...] = ()
        self.by_name = {
            name: Host(
                Carrier(name, settings.hosts.get(name, HostSettings())),
                tuple(dict.fromkeys(path for host, path in addresses if host == name)),
            )
            for name in dict.fromkeys(address.host for address in addresses)
        }
        self._settings, self._journal, self._marks = settings, journal, marks
        self._summaries: tuple[RunSummary, ...] = ()
        self._listed: dict[str, tuple[RunSummary, Run | None]] = {}  # by id, with what its host last sent
        self._heard: list[Heard] = []
        self._answers: dict[tuple[str, Wants], tuple[float, Heard]] = {}
        self._has_news, self._marks_seen = True, marks.revision
        self._listed_at, self._valid_until = 0.0, LATEST

    def start(self, wake: Callable[[], object], by_keys: bool, remapped: tuple[tuple[str, str], ...]) -> None:
        def on_news() -> None:
            self._has_news = True
            wake()

        for host in self.by_name.values():
            host.manner, host.on_news = replace(self.manner, by_keys=by_keys, remapped_keys=remapped), on_news
            host.loop.start()

    def beat(self) -> None:
        """Before `start`."""
        self.manner = replace(self.manner, beat=True)

    def stop(self) -> None:
        for host in self.by_name.values():
            host.hang_up()
        deadline = time.monotonic() + _ENDING_SECONDS
        for host in self.by_name.values():
            host.end(max(0, deadline - time.monotonic()))

    def ask(self, **wanted: Any) -> Callable[[], None]:
        """Asks every host at once. What it returns waits for them, and takes in their answers."""
        wants, self.is_unasked = Wants(**wanted), False
        for host in self.by_name.values():
            host.manner = self.manner
        asked = {
            h: background.start(f"Asking {h.name}", partial(h.ask, wants)) for h in self.by_name.values()
        }

        def take_answers() -> None:
            for host, answer in asked.items():
                host.heard = answer.result()
            self._has_news = True

        return take_answers

    def acknowledge(self, run_id: str, undo: bool) -> None:
        """For a run out of sight, it is the outage that is acknowledged, and here."""
        run, sent = self._listed.get(run_id, (None, None))
        if run and sent:
            self.host_of(run).acknowledge(sent, undo)
        elif run and (row := self._listed.get(f"{run.host}:")):
            self._marks.set(row[0].id, "acknowledged", "" if undo else row[0].fingerprint)

    def host_of(self, run: RunSummary) -> Host:
        return self.by_name[run.host or ""]

    def id_there(self, run_id: str) -> str | None:
        """None unless the run is in sight."""
        sent = self._listed.get(run_id, (None, None))[1]
        return unquote(sent.key, errors="surrogateescape") if sent else None

    def folders(self) -> Collection[Path]:
        return ()

    def refresh(self, hints: Collection[Path] | None) -> None:
        """Each host looks at its own files."""

    def summaries(self, now: datetime) -> tuple[RunSummary, ...]:
        rested = time.monotonic() - self._listed_at if len(self._summaries) > _LONG_LIST else math.inf
        takes_ages, has_news = rested >= _AGES_SECONDS, self._marks_seen != self._marks.revision
        if self._has_news and rested >= _BURST_SECONDS:
            self._has_news, has_news = False, True
        heard = [host.heard for host in self.by_name.values()]
        if has_news or now >= self._valid_until or (takes_ages and heard != self._heard):
            self._heard, self._listed_at = heard, time.monotonic()
            self._list(now)
            self._marks_seen = self._marks.revision
        wanted, shown = self._listed.get(self.wanted or ""), self.opened.get(self.wanted or "")
        if not (wanted and shown and shown.summary is wanted[0]):
            self.opened = {wanted[0].id: self._opened(*wanted)} if wanted else {}
        return self._summaries

    def open(self, run_id: str, moment: datetime | None = None) -> Detail | None:
        listed = self._listed.get(run_id)
        return self._opened(*listed) if listed else None

    def as_of(self, moment: datetime) -> Iterable[Detail]:
        """The hosts were asked for that moment."""
        return [self._opened(*listed) for listed in self._listed.values()]

    def _list(self, now: datetime) -> None:
        listed: dict[str, tuple[RunSummary, Run | None]] = {}
        acknowledged, self._valid_until = set[str](), LATEST
        for name, heard in zip(self.by_name, self._heard, strict=True):
            acknowledged.update(run.summary.id for run in heard.runs.values() if run.acknowledged)
            if not (heard.outage or heard.is_awaited):
                listed |= {run.summary.id: (run.summary, run) for run in heard.runs.values()}
                self._marks.set(f"{name}:", "acknowledged", "")  # so that its next outage is news
                continue
            row = host_summary(self.by_name[name], heard, now)
            rows = (row, *(out_of_sight(run.summary, row) for run in heard.runs.values()))
            listed |= {run.id: (run, None) for run in rows}
            self._valid_until = min(self._valid_until, row.valid_until)
            if heard.outage and self._marks.get(row.id, "acknowledged"):
                acknowledged.update(run.id for run in rows)
        summaries = tuple(run for run, _ in listed.values())
        self._listed, self.acknowledged = listed, frozenset(acknowledged)
        self._summaries = self._summaries if summaries == self._summaries else summaries
        self.awaited = frozenset(
            n for n, heard in zip(self.by_name, self._heard, strict=True) if heard.is_awaited
        )
        self.problems = tuple(problem for heard in self._heard for problem in heard.problems)
        self.searched = tuple(path for heard in self._heard for path in heard.searched)

    def _opened(self, run: RunSummary, sent: Run | None) -> Detail:
        def blank(now: datetime) -> Output:
            return blank_run(run.path, run.project, self._settings, self._journal, now).output()

        steps = sent.extras.steps if sent and sent.extras else ()
        return RemoteRun(run, steps, partial(self._extras, self.host_of(run), sent), blank)

    def _extras(self, host: Host, sent: Run | None, wants: Wants) -> Extras:
        """Those that came with the run; or else the host is asked, for all its runs and then for this one."""
        if not sent:
            return Extras()
        if sent.extras and _answers(sent.extras, wants):
            return sent.extras
        for asked in (wants, replace(wants, run=unquote(sent.key, errors="surrogateescape"))):
            heard = self._answer(host, asked)
            if (run := heard.runs.get(sent.key)) and run.extras and _answers(run.extras, wants):
                return run.extras
            if not run:
                break
        return Extras()

    def _answer(self, host: Host, wants: Wants) -> Heard:
        answers = {key: kept for key, kept in self._answers.items() if kept[0] > time.monotonic()}
        if (host.name, wants) not in answers:
            heard = host.ask(wants)
            answers[host.name, wants] = time.monotonic() + _EXTRAS_SECONDS, heard
        self._answers = answers
        return answers[host.name, wants][1]


def _answers(extras: Extras, wants: Wants) -> bool:
    wanted = extras.account if wants.accounts else extras.metrics if wants.metrics else extras.document
    return wanted is not None
