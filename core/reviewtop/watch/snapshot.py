"""Every run at one moment, most urgent first."""

import os
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.ccb.model import ChainRun
from reviewtop.formats.ralph.rules.conclusions import READING_GIT
from reviewtop.model.errors import UsageError
from reviewtop.model.settings import AT_REST_AFTER
from reviewtop.model.text import nearest, one_line, some
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Attention, Finding
from reviewtop.runs.case import SpecRun

# Both kinds have: kind, id, name, path, project, verdict, findings, active_at and valid_until; and
#   long_name      tells it from a run of the same name in its project
#   aliases        what else --run may call it
#   group          the heading that it is listed under
#   extent         how far it has come, in a word or two
#   substance      what, beside the cause, makes a verdict a different one
#   matter         what tells one request to a person from the next
#   record_counts  grow as its agents write anything but heartbeats
#   obstacles      its blockers by name, each of which is worth one alert
#   flavour        its harness, or else its kind
#   agents, dormant, is_current, moved_to, past_contents, as_decision
Run = SpecRun | ChainRun

_URGENCY = {
    Attention.NEEDS_YOU: 0,
    Attention.AT_RISK: 1,
    Attention.UNKNOWN: 2,  # it may need you, for all that can be seen
    Attention.WORKING: 3,
    Attention.IDLE: 4,
    Attention.DONE: 5,
}


class Snapshot(Struct, frozen=True):
    now: datetime
    runs: tuple[Run, ...]
    searched: tuple[Path, ...] = ()
    problems: tuple[Finding, ...] = ()  # reviewtop's own, not any one run's
    checked_at: datetime | None = None  # when every file was last looked at
    provisional: bool = False  # git has yet to say which file times are only a checkout's
    acknowledged: frozenset[str] = frozenset()  # by id

    def find(self, run_id: str | None) -> Run | None:
        return next((run for run in self.runs if run.id == run_id), None)

    def tally(self) -> dict[Attention, int]:
        """Of the runs that are neither acknowledged, nor left unfinished and dormant."""
        counted = (run for run in self.runs if run.id not in self.acknowledged and not is_abandoned(run))
        return Counter(run.verdict.attention for run in counted if run.verdict.cause != READING_GIT)

    def set_aside(self) -> dict[str, int]:
        """The rest, by what to call them."""
        others = [run for run in self.runs if run.id not in self.acknowledged]
        counts = {
            "acknowledged": len(self.acknowledged),
            "dormant": sum(map(is_abandoned, others)),
            "being read": sum(run.verdict.cause == READING_GIT for run in others),
        }
        return {name: count for name, count in counts.items() if count}

    def titles(self) -> dict[str, str]:
        """The shortest name that tells each run apart, by id."""
        several_projects = len({run.project for run in self.runs}) > 1

        def title(run: Run, name: str) -> str:
            return one_line(f"{run.project.name}/{name}") if several_projects else name

        short = [title(run, run.name) for run in self.runs]
        uses = Counter(short)
        return {
            run.id: name if uses[name] == 1 else title(run, one_line(run.long_name))
            for run, name in zip(self.runs, short, strict=True)
        }

    def called(self, name: str | None) -> list[Run]:
        """Without a name, the current specs."""
        if name is None:
            return [run for run in self.runs if run.is_current]
        path = os.path.realpath(name)
        return [run for run in self.runs if name in _names(run)] or [
            run for run in self.runs if run.id == path
        ]

    def pick(self, name: str | None) -> Run:
        """The run called `name`; without one, the current spec or the only run."""
        if not self.runs:
            raise UsageError(
                f"No runs found in {some([one_line(str(path), 400) for path in self.searched])}."
            )
        titles = self.titles()
        matches = self.called(name) or ([] if name is not None else list(self.runs))
        live = [run for run in matches if not run.moved_to] or matches
        if len(live) == 1:
            return live[0]
        listed = [titles[run.id] for run in live or self.runs]
        choices = some((not live and nearest(name or "", listed)) or listed, 20)
        if not live:
            raise UsageError(f"No run is called {one_line(name or '')}; choose from {choices}.")
        raise UsageError(f"Choose a run with --run: {choices}.")


def by_urgency(runs: Iterable[Run], now: datetime) -> tuple[Run, ...]:
    """Live runs keep a steady order; those at rest go by when they last moved."""

    def key(run: Run) -> tuple[bool, int, bool, float, str, str]:
        attention = run.verdict.attention
        # A loop's chains stay in the order of their names.
        at_rest = attention in (Attention.IDLE, Attention.DONE) and run.kind == "spec"
        recency = -run.active_at.timestamp() if at_rest and run.active_at else 0
        old = run.kind == "spec" and now - (run.active_at or EARLIEST) >= AT_REST_AFTER
        return is_abandoned(run), _URGENCY[attention], old, recency, run.name, run.id

    return tuple(sorted(runs, key=key))


def is_abandoned(run: Run) -> bool:
    return run.dormant and run.verdict.attention is not Attention.DONE


def is_put_away(run: Run) -> bool:
    """Whether lists fold it away."""
    return run.dormant or run.verdict.attention is Attention.DONE or run.verdict.cause == "frozen_copy"


def put_away_label(runs: Iterable[Run]) -> str:
    kinds = Counter(
        "done" if run.verdict.attention is Attention.DONE else "dormant" if run.dormant else "frozen"
        for run in runs
    )
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())


def signature(run: Run) -> str:
    """Differs when the verdict does in substance, and not as its ages tick up."""
    return " ".join(map(str, (run.verdict.attention.value, run.verdict.cause, *run.substance)))


def _names(run: Run) -> tuple[str, ...]:
    short = run.name, one_line(run.long_name)
    return (run.id, *short, *(one_line(f"{run.project.name}/{name}") for name in short), *run.aliases)
