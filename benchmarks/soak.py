"""Weeks of changes in two minutes: does the dashboard hold more at the end than near the start?"""

import random
import time
from pathlib import Path
from statistics import median

import workloads
from processes import Footprint, footprint, settle
from programs import Dashboard, Heartbeat
from report import Row, mb
from trial import Trial
from workloads import REAL, RunText, append, signal_line, task_id

_RUNS = 20
_STAGES = 20
# The first stages are left out: caches fill and lazy imports happen in them.
_EARLY, _LATE = slice(3, 8), slice(-5, None)
# Much faster, and the watcher would merge nearly all of them into a few readings.
_CHANGES_PER_SECOND = 1000
_CONDENSE_EVERY = 250
_MEMORY_TOLERANCE = 0.05


class Agents:
    """The executor and the reviewer of one run. Each step changes one file."""

    def __init__(self, folder: Path, chance: random.Random) -> None:
        self._folder, self._chance = folder, chance
        self._text = RunText(folder.name)
        self._done = REAL.tasks * 3 // 5
        self._steps = 0
        self._condensed: dict[str, str] = {}

    def step(self) -> None:
        self._steps += 1
        if self._steps % _CONDENSE_EVERY == 0:
            self._condensed = self._text.files(self._done, time.time())
        if self._condensed:
            self._replace(*self._condensed.popitem())
        else:
            self._work()

    def _work(self) -> None:
        folder, text, now, task = self._folder, self._text, time.time(), task_id(self._done)
        weights = {"heartbeat": 50, "hold": 2, "chat": 20, "review": 8, "learning": 8, "tick": 6, "state": 6}
        match self._chance.choices(list(weights), list(weights.values()))[0]:
            case "heartbeat":
                append(folder / "signals.jsonl", signal_line(now, task, text.words(5)))
            case "hold":
                status = self._chance.choice(("active", "resolved"))
                append(folder / "signals.jsonl", signal_line(now, task, text.words(5), "HOLD", status))
            case "chat":
                append(folder / "chat.md", text.message(now, task))
            case "review":
                status = self._chance.choice(("PASS", "PASS", "FAIL"))
                append(folder / "task_review.md", text.review(now, task, status))
            case "learning":
                append(folder / ".progress.md", text.learning())
            case "tick":
                self._done = self._done % (REAL.tasks - 1) + 1  # never the last, so that the run stays live
                (folder / "tasks.md").write_text(text.tasks(self._done), encoding="utf-8")
            case "state":
                self._replace(".ralph-state.json", text.state(self._done))

    def _replace(self, name: str, contents: str) -> None:
        draft = self._folder / f"{name}.tmp"
        draft.write_text(contents, encoding="utf-8")
        draft.replace(self._folder / name)


def soak(trial: Trial) -> list[Row]:
    workloads.spec_project(trial.project, _RUNS)
    live = range(0, _RUNS, workloads.LIVE_ONE_IN)
    teams = [Agents(workloads.run_folder(trial.project, number), trial.random) for number in live]
    changes = trial.amount(100_000, quick=10_000)
    footprints: list[Footprint] = []
    journal_sizes: list[int] = []
    with Dashboard(trial) as dashboard:
        # Until every run is judged the selection follows the most urgent, and the holds would move it.
        dashboard.seconds_to_whole_list(_RUNS)
        for stage in range(_STAGES):
            started = time.monotonic()
            for number in range(changes // _STAGES):
                trial.random.choice(teams).step()
                time.sleep(max(0, started + number / _CHANGES_PER_SECOND - time.monotonic()))
            workloads.commit(trial.project, f"Finish stage {stage}")
            # Sampled once it has caught up and is at rest, so that work in flight is not taken for a leak.
            Heartbeat(trial, dashboard, dashboard.selected_signals()).seconds_to_screen()
            settle(dashboard.pid, quiet_seconds=0.3)
            footprints.append(footprint(dashboard.pid))
            journal_sizes.append(sum(file.stat().st_size for file in trial.state.iterdir()))
    early, late = (
        Footprint(*(int(median(values)) for values in zip(*footprints[part], strict=True)))
        for part in (_EARLY, _LATE)
    )
    growth = late.resident_bytes / early.resident_bytes - 1
    return [
        Row(
            f"Soak, {changes:,} changes: resident memory",
            f"late {mb(late.resident_bytes)}: {growth:+.1%}",
            f"early {mb(early.resident_bytes)}",
            f"flat (within {_MEMORY_TOLERANCE:.0%})",
            growth <= _MEMORY_TOLERANCE,
        ),
        *(
            Row(f"Soak: {name}", f"late {after}", f"early {before}", "flat", after <= before)
            for name, before, after in zip(Footprint._fields[1:], early[1:], late[1:], strict=True)
        ),
        Row(
            "Soak: journal on disk",
            f"at the end {mb(journal_sizes[-1])}",
            f"early {mb(median(journal_sizes[_EARLY]))}",
        ),
    ]
