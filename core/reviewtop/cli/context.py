"""Turns the options that most commands share into a clock, a workspace and a run."""

import re
import sys
import time
from argparse import Namespace
from datetime import datetime, timedelta

from reviewtop.journal.store import Journal
from reviewtop.live.snapshot import Run, Snapshot
from reviewtop.live.workspace import Workspace
from reviewtop.model.errors import UsageError
from reviewtop.model.settings import Policy
from reviewtop.model.text import one_line
from reviewtop.model.times import EARLIEST, Clock, iso, parse_time, system_clock
from reviewtop.spec.rules.assess import SpecRun

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Context:
    def __init__(self, arguments: Namespace, journal: Journal | None = None) -> None:
        self._options = options = vars(arguments)
        fixed = _time("--now", options["now"]) if options.get("now") is not None else None
        self.clock: Clock = (lambda: fixed) if fixed else system_clock
        minutes = options.get("stale_minutes", Policy().stale_minutes)
        if not 1 <= minutes <= 100_000:
            raise UsageError("--stale-minutes takes a whole number from 1 to 100000.")
        self.policy = Policy(minutes)
        self.journal = journal or Journal()
        paths = options.get("paths") or ([options["path"]] if options.get("path") else [])
        self.workspace = Workspace(paths, self.policy, self.journal)

    def past_time(self, option: str) -> datetime | None:
        """An option that takes a time, or a length of time before now."""
        written = self._options.get(option)
        if written is None:
            return None
        now, ago = self.clock(), written.lower().removesuffix("ago").replace(" ", "")
        if re.fullmatch(r"(?:\d{1,9}(?:\.\d+)?[smhdw])+", ago):
            seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(r"([\d.]+)(\w)", ago))
            return now - timedelta(seconds=min(seconds, (now - EARLIEST).total_seconds()))
        moment = _time(f"--{option}", written, ", or as a length such as 8h")
        if moment > now:
            raise UsageError(f"--{option} {one_line(written, 60)} is in the future; it is now {iso(now)}.")
        return moment

    def snapshot(self, with_branch: bool = False) -> Snapshot:
        """Now, or as of --at."""
        moment = self.past_time("at")
        live = self.workspace.read_once(self.clock(), with_branch)
        if moment is None:
            return live
        from reviewtop.spec.sources.past import replay_snapshot

        return replay_snapshot(live, moment, self.journal)

    def run(self, snapshot: Snapshot) -> Run:
        return snapshot.pick(self._options.get("run"))

    def spec_run(self, command: str) -> SpecRun:
        run = self.run(self.snapshot())
        if not isinstance(run, SpecRun):
            raise UsageError(
                f"{command} is for spec runs: {run.name} is a CCB chain, whose state reviewtop never writes."
            )
        return run


class SlowProgress:
    """Shows progress on a terminal, once the work has taken a second."""

    def __init__(self) -> None:
        self._show_from = time.monotonic() + 1

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() > self._show_from and sys.stderr.isatty():
            line = f"Reading git history: {done} of {total} versions" if done < total else ""
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def _time(option: str, written: str, other_form: str = "") -> datetime:
    if time := parse_time(written):
        return time
    raise UsageError(
        f"{option} {one_line(written, 60)} is not a time; write it like 2026-01-31T09:00:00Z{other_form}."
    )
