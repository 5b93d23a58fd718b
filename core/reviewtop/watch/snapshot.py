"""Every run at one moment, most urgent first."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.model.errors import UsageError
from reviewtop.model.settings import AT_REST_AFTER
from reviewtop.model.summary import HOST, RunSummary
from reviewtop.model.text import nearest, one_line, some
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import MISSING_PATH, Attention, Finding
from reviewtop.runs.detail import Detail

_URGENCY = {
    Attention.NEEDS_YOU: 0,
    Attention.AT_RISK: 1,
    Attention.UNKNOWN: 2,  # it may need you, for all that can be seen
    Attention.WORKING: 3,
    Attention.IDLE: 4,
    Attention.DONE: 5,
}


def _nothing_to_open(run_id: str) -> Detail:
    raise UsageError("That run has gone.")


class Snapshot(Struct, frozen=True):
    now: datetime
    runs: tuple[RunSummary, ...]
    opened: Mapping[str, Detail] = {}  # by id, the runs that are at hand whole
    opener: Callable[[str], Detail] = _nothing_to_open
    searched: tuple[Path, ...] = ()
    problems: tuple[Finding, ...] = ()  # reviewtop's own, not any one run's
    checked_at: datetime | None = None  # when every file was last looked at
    provisional: bool = False  # git has yet to say which file times are only a checkout's
    incomplete: bool = False  # a watcher has yet to read some of the runs for the first time
    acknowledged: frozenset[str] = frozenset()  # by id
    awaited: frozenset[str] = frozenset()  # the hosts that have neither answered nor failed yet

    @property
    def is_settled(self) -> bool:
        return not (self.provisional or self.incomplete)

    def find(self, run_id: str | None) -> RunSummary | None:
        return next((run for run in self.runs if run.id == run_id), None)

    def open(self, run: RunSummary) -> Detail:
        """It may read files and ask git."""
        return self.opened.get(run.id) or self.opener(run.id)

    def tally(self) -> dict[Attention, int]:
        """Of the runs that are neither acknowledged, nor left unfinished and dormant."""
        counted = (run for run in self.runs if run.id not in self.acknowledged and not run.is_abandoned)
        return Counter(run.conclusion.attention for run in counted if not run.is_unjudged)

    def set_aside(self) -> dict[str, int]:
        """The rest, by what to call them."""
        others = [run for run in self.runs if run.id not in self.acknowledged]
        counts = {
            "acknowledged": len(self.acknowledged),
            "dormant": sum(run.is_abandoned for run in others),
            "being read": sum(run.is_unjudged for run in others),
        }
        return {name: count for name, count in counts.items() if count}

    def titles(self) -> dict[str, str]:
        """The shortest name that tells each run apart, by id."""
        folders = _telling_folders(self.runs)
        several_projects = sum(not host for host, _ in folders) > 1

        def title(run: RunSummary, name: str) -> str:
            return run.titled(name, folders[run.host, run.project]) if several_projects or run.host else name

        short = [title(run, run.name) for run in self.runs]
        uses = Counter(short)
        return {
            run.id: name if uses[name] == 1 else title(run, one_line(run.long_name))
            for run, name in zip(self.runs, short, strict=True)
        }

    def called(self, name: str | None) -> list[RunSummary]:
        """Without a name, the current specs."""
        if name is None:
            return [run for run in self.runs if run.current]
        path, folders = os.path.realpath(name), _telling_folders(self.runs)
        return [run for run in self.runs if name in _names(run, folders[run.host, run.project])] or [
            run for run in self.runs if run.id == path
        ]

    def pick(self, name: str | None) -> RunSummary:
        """The run called `name`; without one, the current spec or the only run."""
        if not self.runs:
            raise UsageError(
                f"No runs found in {some([one_line(str(path), 400) for path in self.searched])}."
            )
        titles = self.titles()
        matches = self.called(name) or ([] if name is not None else list(self.runs))
        live = [r for r in matches if not r.moved_to and r.conclusion.cause != MISSING_PATH] or matches
        if len(own := [run for run in live if not _is_in_a_package(run, live)]) == 1:
            return own[0]
        listed = [titles[run.id] for run in live or self.runs]
        choices = some((not live and nearest(name or "", listed)) or listed, 20)
        if not live:
            unseen = (f" {r.name}: {r.conclusion.headline}." for r in self.runs if r.kind == HOST)
            raise UsageError(
                f"No run is called {one_line(name or '')}; choose from {choices}.{''.join(unseen)}"
            )
        raise UsageError(f"Choose a run with --run: {choices}.")


def by_urgency(runs: Iterable[RunSummary], now: datetime) -> tuple[RunSummary, ...]:
    """Live runs keep a steady order; those at rest go by when they last moved."""

    def key(run: RunSummary) -> tuple[bool, bool, int, bool, bool, float, str, str]:
        attention = run.conclusion.attention
        # A loop's chains stay in the order of their names.
        at_rest = attention in (Attention.IDLE, Attention.DONE) and run.kind == "spec"
        recency = -run.active_at.timestamp() if at_rest and run.active_at else 0
        old = run.kind == "spec" and now - (run.active_at or EARLIEST) >= AT_REST_AFTER
        is_unread = run.is_unjudged and not run.long_name
        return (
            run.is_abandoned,
            is_unread,
            _URGENCY[attention],
            run.is_cut_off,
            old,
            recency,
            run.name,
            run.id,
        )

    return tuple(sorted(runs, key=key))


def put_away_label(runs: Iterable[RunSummary]) -> str:
    kinds = Counter("done" if run.is_done else "dormant" if run.dormant else "frozen" for run in runs)
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())


def _telling_folders(runs: Iterable[RunSummary]) -> dict[tuple[str | None, Path], int]:
    """How many folders of each project's path tell it from the others on its host."""
    projects = {(run.host, run.project) for run in runs}
    ends = Counter((host, path.parts[n:]) for host, path in projects for n in range(len(path.parts)))
    return {
        (host, path): 1 + sum(ends[host, path.parts[n:]] > 1 for n in range(len(path.parts)))
        for host, path in projects
    }


def _is_in_a_package(run: RunSummary, others: Iterable[RunSummary]) -> bool:
    """Of another's project. A worktree or a repository in there is its equal."""
    outer = (other for other in others if not other.host and other.project in run.project.parents)
    return not run.host and any(outer) and not os.path.lexists(run.project / ".git")


def _names(run: RunSummary, folders: int) -> tuple[str, ...]:
    short = run.name, one_line(run.long_name)
    titles = [run.titled(name, count) for name in short for count in {1, folders}]
    as_there = (name.removeprefix(f"{run.host}:") for name in (run.id, *titles) if run.host)
    return (run.id, *short, *titles, *as_there, *run.aliases)
