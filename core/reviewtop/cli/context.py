"""Turns the options that most commands share into a clock, a workspace and a run."""

import inspect
import os
import re
import sys
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from reviewtop.cli.config import load_settings
from reviewtop.cli.output import shown_time, warn
from reviewtop.journal.store import Journal
from reviewtop.model.addresses import Address, address_of, parse_address
from reviewtop.model.errors import UsageError
from reviewtop.model.text import one_line
from reviewtop.model.times import EARLIEST, Clock, PretendClock, is_pretend, parse_time, system_clock
from reviewtop.runs.detail import Detail, History, HistoryQuery
from reviewtop.watch.discovery import discover, starting_points
from reviewtop.watch.snapshot import Snapshot
from reviewtop.watch.workspace import Workspace

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Served(NamedTuple):
    """The command was given on another machine."""

    host: str  # what this one is called there
    paths: tuple[str, ...] = ()  # in place of the usual ones, for which an empty one stands
    keys: dict[str, str | list[str]] | None = None  # the person's, if they have this machine's dashboard

    @property
    def is_visit(self) -> bool:
        return self.keys is not None


class _Elsewhere(Exception):
    """The run that a command means is on a host."""

    def __init__(self, address: Address, run: str | None) -> None:
        self.address, self.run = address, run


class Context:
    def __init__(
        self,
        paths: tuple[str, ...] = (),
        path: str | None = None,
        run: str | None = None,
        now: str | None = None,
        at: str | None = None,
        since: str | None = None,
        served: Served | None = None,
        **overrides: Any,
    ) -> None:
        self.clock: Clock = system_clock if now is None else PretendClock(_time("--now", now))
        self.at, self.since = self._past_time("--at", at), self._past_time("--since", since)
        self.run_name = run
        self.settings = replace(
            load_settings(), **{key: value for key, value in overrides.items() if value is not None}
        )
        if not 1 <= self.settings.stale_minutes <= 100_000:
            raise UsageError("--stale-minutes takes a whole number from 1 to 100000.")
        self.journal = Journal()
        self.served, self._overrides = served, overrides
        self._paths: tuple[str | Path, ...] = paths or ((path,) if path else ())
        if served:
            self._keep_to_this_machine(served.paths)
            self.settings = replace(self.settings, keys=served.keys or {})

    def _keep_to_this_machine(self, asked: tuple[str, ...]) -> None:
        """A host does not pass on its own hosts, so two may watch each other."""
        usual = [path for path in self.settings.paths if not parse_address(path)]
        found = (
            [os.path.abspath(os.path.expanduser(path))] if path else usual or [os.getcwd()] for path in asked
        )
        paths = [path for each in found for path in each] or usual
        self.settings, self._paths = replace(self.settings, paths=tuple(paths)), tuple(map(Path, self._paths))

    @cached_property
    def workspace(self) -> Workspace:
        """On the paths given, or else on the usual ones."""
        known_as = self.served.host if self.served and not self.served.is_visit else ""
        workspace = Workspace(self._paths, self.settings, self.journal, known_as)
        if workspace.hosts:
            require_posix("A host")
            now = self.clock() if is_pretend(self.clock) else None
            # Only what was typed: each host has its own settings.
            judging = {key: self._overrides.get(key) for key in ("stale_minutes", "harness")}
            workspace.hosts.manner = replace(workspace.hosts.manner, now=now, at=self.at, **judging)
        return workspace

    def keep_to_here(self) -> None:
        """With no PATH, take the project around the current folder in place of the usual ones."""
        self.settings = replace(self.settings, paths=())

    def snapshot(self, opens_all: bool = False, with_history: bool = False, **wanted: Any) -> Snapshot:
        """Now, or as of --at. `wanted` are the `Wants` of each host's runs, to save asking again."""
        self.workspace.specs.keeps_all, self.workspace.specs.audits = opens_all, self.at is None
        now, hosts = self.clock(), self.workspace.hosts
        take_answers = hosts.ask(**wanted) if hosts and hosts.is_unasked else None
        live = self.workspace.read_once(now, with_history or self.at is not None)
        if take_answers:
            take_answers()
            live = self.workspace.snapshot(now)
        return self.workspace.replayed(live, self.at) if self.at else live

    def one_run(self, with_history: bool = False) -> tuple[Detail, datetime]:
        """The run that --run names, reading no other if it can, and the time that it was judged at."""
        address = address_of(self._paths[0]) if self._paths and isinstance(self._paths[0], str) else None
        if address and self.run_name != address.host:
            raise _Elsewhere(address, self.run_name and self.run_name.removeprefix(f"{address.host}:"))
        if not self._paths and (named := self._usual_paths_of_named_host()):
            self.settings = replace(self.settings, paths=named)
        elif not self._paths and any(p.locations or p.has_ccb for p in discover(starting_points(()))):
            self.keep_to_here()
        self.workspace.narrow_to(self.run_name)
        snapshot = self.snapshot(opens_all=True, with_history=with_history)
        if len([run for run in snapshot.called(self.run_name) if not run.moved_to]) != 1:
            self.workspace.widen()  # to list the choices
            snapshot = self.snapshot(with_history=with_history)
        warn(problem.message for problem in self.workspace.missing.values())
        run, hosts = snapshot.pick(self.run_name), self.workspace.hosts
        if run.host and hosts and (id_there := hosts.id_there(run.id)):
            folder = run.project if run.path.is_relative_to(run.project) else run.path
            raise _Elsewhere(Address(run.host, str(folder)), id_there)
        if run.dormant and not self.at:
            self.workspace.wanted = run.id  # so that it is audited
            snapshot = self.workspace.snapshot(snapshot.now)
        return snapshot.open(snapshot.pick(self.run_name)), snapshot.now

    def _usual_paths_of_named_host(self) -> tuple[str, ...]:
        name = f"{self.run_name}:"
        addresses = ((path, parse_address(path)) for path in self.settings.paths if self.run_name)
        return tuple(path for path, address in addresses if address and name.startswith(f"{address.host}:"))

    def history_of(self, run: Detail, now: datetime) -> History:
        query = HistoryQuery(now, replay=self.at is not None, since=self.since, progress=SlowProgress())
        return run.history(query)

    def _past_time(self, option: str, written: str | None) -> datetime | None:
        """An option that takes a time, the last time that the clock showed one, or a length before now."""
        if written is None:
            return None
        now, ago = self.clock(), written.lower().removesuffix("ago").replace(" ", "")
        if re.fullmatch(r"(?:\d{1,9}(?:\.\d+)?[smhdw])+", ago):
            seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(r"([\d.]+)(\w)", ago))
            return now - timedelta(seconds=min(seconds, (now - EARLIEST).total_seconds()))
        if re.fullmatch(r"\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?", written.lower()):
            days = (now.astimezone() - timedelta(days=back) for back in (0, 1))
            times = (parse_time(f"{day:%Y-%m-%d} {written}", local=True) for day in days)
            if latest := next((time for time in times if time and time <= now), None):
                return latest
        moment = _time(option, written, ", as a time of day, or as a length such as 8h")
        if moment > now:
            raise UsageError(
                f"{option} {one_line(written, 60)} is in the future; it is now {shown_time(now)}."
            )
        return moment


def served_by(ctx: click.Context) -> Served | None:
    served: Served | None = ctx.meta.get("served")
    return served


def with_context(command: Callable[..., int]) -> Callable[..., int]:
    """Gives `command` a `Context`, made of the options that it does not take itself."""
    own = inspect.signature(command).parameters

    @wraps(command)
    def run(**options: Any) -> int:
        path = options.get("path") or ""
        if "task" in own and re.fullmatch(r"\w{1,3}(\.\d+)+", path) and not os.path.lexists(path):
            raise UsageError(f"{path} is no folder; for a task, write --task {path}.")
        shared = {name: options.pop(name) for name in list(options) if name not in own}
        context = Context(served=served_by(click.get_current_context()), **shared)
        try:
            return command(context, **options)
        except _Elsewhere as there:
            from reviewtop.cli.forwarding import forward  # most people have no hosts

            require_posix("A host")
            return forward(there.address, there.run, context)

    return run


class SlowProgress:
    """Shows progress on a terminal, once the work has taken a second."""

    def __init__(self) -> None:
        self._show_from = time.monotonic() + 1

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() > self._show_from and sys.stderr.isatty():
            line = f"Reading git history: {done:,} of {total:,}" if done < total else ""
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def _time(option: str, written: str, other_form: str = "") -> datetime:
    if time := parse_time(written, local=True):
        return time
    raise UsageError(
        f"{option} {one_line(written, 60)} is not a time; write it like 2026-01-31T09:00{other_form}."
    )


def require_posix(what: str) -> None:
    if sys.platform == "win32":
        raise UsageError(f"{what} needs Linux, macOS or, on Windows, WSL.")
