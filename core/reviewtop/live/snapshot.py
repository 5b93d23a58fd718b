"""Every run at one moment, most urgent first."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.chain.model import ChainRun
from reviewtop.model.errors import UsageError
from reviewtop.model.text import one_line, plural, some
from reviewtop.model.verdict import Attention, Finding
from reviewtop.spec.rules.assess import SpecRun

Run = SpecRun | ChainRun

_URGENCY = {attention: rank for rank, attention in enumerate(Attention)}


class Snapshot(Struct, frozen=True):
    now: datetime
    runs: tuple[Run, ...]
    searched: tuple[Path, ...] = ()
    problems: tuple[Finding, ...] = ()  # reviewtop's own, not any one run's
    checked_at: datetime | None = None  # when every file was last looked at
    provisional: bool = False  # git has yet to say which file times are only a checkout's

    def find(self, run_id: str | None) -> Run | None:
        return next((run for run in self.runs if run.id == run_id), None)

    def tally(self) -> dict[Attention, int]:
        counts: dict[Attention, int] = {}
        for run in self.runs:
            counts[run.verdict.attention] = counts.get(run.verdict.attention, 0) + 1
        return counts

    def titles(self) -> dict[str, str]:
        """The shortest name that tells each run apart, by id."""
        several_projects = len({run.project for run in self.runs}) > 1
        titles = {run.id: _qualified(run, several_projects, False) for run in self.runs}
        seen: dict[str, int] = {}
        for title in titles.values():
            seen[title] = seen.get(title, 0) + 1
        return {run.id: _qualified(run, several_projects, seen[titles[run.id]] > 1) for run in self.runs}

    def pick(self, name: str | None) -> Run:
        """The run called `name`; without one, the current spec or the only run."""
        if not self.runs:
            raise UsageError(
                f"No runs found in {some([one_line(str(path), 400) for path in self.searched])}."
            )
        titles = self.titles()
        matches: list[Run]
        if name is None:
            matches = [run for run in self.runs if isinstance(run, SpecRun) and run.around.is_current]
            matches = matches or list(self.runs)
        else:
            path = os.path.realpath(name)
            matches = [run for run in self.runs if name in (titles[run.id], run.id, run.name, job_id(run))]
            matches = matches or [run for run in self.runs if run.id == path]
        live = [run for run in matches if not (isinstance(run, SpecRun) and run.around.moved_to)] or matches
        if len(live) == 1:
            return live[0]
        choices = some([titles[run.id] for run in live or self.runs], 20)
        if not live:
            raise UsageError(f"No run is called {one_line(name or '')}; choose from {choices}.")
        raise UsageError(f"Choose a run with --run: {choices}.")


def job_id(run: Run) -> str:
    return run.root_job_id if isinstance(run, ChainRun) else ""


def extent(run: Run) -> str:
    """How far the run has come, in a word or two."""
    if isinstance(run, ChainRun):
        return plural(len(run.hops), "hop")
    tasks = run.files.tasks
    return f"{tasks.done}/{tasks.total} tasks" if tasks.total else ""


def by_urgency(runs: Iterable[Run]) -> tuple[Run, ...]:
    """Live runs keep a steady order; those at rest go by when they last moved."""

    def key(run: Run) -> tuple[int, float, str, str]:
        attention = run.verdict.attention
        at_rest = attention in (Attention.IDLE, Attention.DONE) and isinstance(run, SpecRun)
        recency = -run.active_at.timestamp() if at_rest and run.active_at else 0
        return _URGENCY[attention], recency, run.name, run.id

    return tuple(sorted(runs, key=key))


def signature(run: Run) -> str:
    """Differs when the verdict does in substance, and not as its ages tick up."""
    parts: list[object] = [run.verdict.attention.value, run.verdict.cause]
    if isinstance(run, ChainRun):
        parts += [hop.verdict for hop in run.hops]
    else:
        if issue := run.analysis.convergence.issue:
            parts += [issue.task_id, issue.rounds, issue.deferrals]
        parts += [blocker.label for blocker in run.analysis.blockers[:20] if blocker.source == "signals"]
    return " ".join(map(str, parts))


def _qualified(run: Run, with_project: bool, in_full: bool) -> str:
    parts = [run.project.name] if with_project else []
    if in_full and isinstance(run, ChainRun):
        parts.append(run.loop or run.root_job_id)
    elif in_full:
        parts.append(os.path.relpath(run.path.parent, run.project))
    return one_line("/".join([*parts, run.name]))
