"""Projects to measure on. Their text is seeded; only the times follow the clock, so that runs are live."""

import json
import os
import random
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

LAST_REASON = "running the tests"  # of the newest heartbeat in every run
LIVE_ONE_IN = 5
_SIGNAL_SPACING_SECONDS = 5
_FINISHED_SECONDS_AGO = 86_400
_WORDS = (  # noqa: SIM905
    "the a of and with before after test parser config token cache index module fixture branch returns "
    "checks passes update verify handles missing `src/app.py` `pytest` **done** revisión → — coverage"
).split()


class Size(NamedTuple):
    """The defaults are "real-sized": the mean record counts of 13 recorded runs.

    The text below is padded to their mean file sizes: tasks.md 57 KB, chat.md 67 KB, task_review.md 27 KB
    and .progress.md 19 KB. (The medians are about a third less.) They held 3 signals on average; 20 here.
    """

    tasks: int = 58
    messages: int = 85
    reviews: int = 35
    learnings: int = 115
    signals: int = 20


REAL = Size()
MESSAGES_PER_MB = 1310
MANY_SIGNALS = Size(signals=100_000)
HEAVY = MANY_SIGNALS._replace(messages=5 * MESSAGES_PER_MB)


def timestamp(epoch: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch))


def task_id(index: int) -> str:
    return f"{index // 20 + 1}.{index % 20 + 1}"


def signal_line(at: float, task: str, reason: str, name: str = "ALIVE", status: str = "active") -> str:
    sender = "spec-executor" if name in ("ALIVE", "STILL") else "external-reviewer"
    # The reason comes early, so that a log viewer shows it without scrolling sideways.
    event = {"type": "control", "signal": name, "reason": reason, "from": sender, "to": "coordinator"}
    rest = {"task": task, "status": status, "timestamp": timestamp(at), "iteration": 1}
    return json.dumps(event | rest, separators=(",", ":")) + "\n"


def append(path: Path, text: str) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


class RunText:
    """The records of one run, in the harness's formats."""

    def __init__(self, name: str, size: Size = REAL) -> None:
        self.name, self.size = name, size
        self._random = random.Random(name)
        self._task_bodies = [self._task_body() for _ in range(size.tasks)]

    def words(self, count: int) -> str:
        return " ".join(self._random.choices(_WORDS, k=count))

    def tasks(self, done: int) -> str:
        blocks = (
            (f"## Phase {n // 20 + 1}: Build\n\n" if n % 20 == 0 else "")
            + f"- [{'x' if n < done else ' '}] {task_id(n)} {body}"
            for n, body in enumerate(self._task_bodies)
        )
        return f"# Tasks: {self.name}\n\n{''.join(blocks)}"

    def state(self, done: int) -> str:
        position = {"taskIndex": done, "totalTasks": self.size.tasks}
        chat = {"chat": {"reviewer": {"lastReadLine": 0}}}
        return json.dumps({"name": self.name, "phase": "execution", **position, **chat}, indent=2) + "\n"

    def message(self, at: float, task: str) -> str:
        writer, addressee = self._random.sample(("Spec-Executor", "External-Reviewer"), 2)
        signal = self._random.choice(("ACK", "CONTINUE", "OVER"))
        points = "".join(f"- {self.words(9)}\n" for _ in range(6))
        return (
            f"### [{timestamp(at)}] {writer} → {addressee}\n**Task**: T{task}\n**Signal**: {signal}\n\n"
            f"{self.words(30)}\n\n{points}\n```\n$ pytest -q\n{self.words(11)}\n```\n\n"
        )

    def review(self, at: float, task: str, status: str = "PASS") -> str:
        evidence = "".join(f"  {self.words(9)}\n" for _ in range(9))
        return (
            f"### [task-{task}] {self.words(6)}\n- status: {status}\n"
            f"- severity: {'none' if status == 'PASS' else 'major'}\n- reviewed_at: {timestamp(at)}\n"
            f"- criterion_failed: none\n- evidence: |\n{evidence}- fix_hint: N/A\n\n"
        )

    def learning(self) -> str:
        return f"- {self.words(24)}\n"

    def files(self, done: int, end: float) -> dict[str, str]:
        size = self.size
        span = max(4 * 3600, size.signals * _SIGNAL_SPACING_SECONDS)

        def spread(count: int) -> list[tuple[float, str]]:
            """Times and tasks, evenly from the start of the run to its last finished task."""
            return [(end - span * (1 - (n + 1) / count), task_id(n * done // count)) for n in range(count)]

        signals = [self._signal(at, task) for at, task in spread(size.signals)[:-1]]
        signals.append(signal_line(end, task_id(min(done, size.tasks - 1)), LAST_REASON))
        learnings = "".join(self.learning() for _ in range(size.learnings))
        return {
            "tasks.md": self.tasks(done),
            ".ralph-state.json": self.state(done),
            "signals.jsonl": "# One JSON event a line\n" + "".join(signals),
            "chat.md": "# Chat\n\n" + "".join(self.message(*when) for when in spread(size.messages)),
            "task_review.md": "# Reviews\n\n" + "".join(self.review(*when) for when in spread(size.reviews)),
            ".progress.md": f"# Progress\n\n## Blockers\n\n- None\n\n## Learnings\n\n{learnings}",
        }

    def _signal(self, at: float, task: str) -> str:
        name = self._random.choices(("ALIVE", "STILL", "HOLD"), (80, 18, 2))[0]
        return signal_line(at, task, self.words(5), name, "resolved" if name == "HOLD" else "active")

    def _task_body(self) -> str:
        steps = "".join(f"    {n}. {self.words(12)}\n" for n in range(1, 8))
        return (
            f"{self.words(6)}\n  - **Do**:\n{steps}  - **Files**: `src/app.py`\n"
            f"  - **Done when**: {self.words(24)}\n  - **Verify**: `pytest -q`\n"
            f"  - **Commit**: {self.words(8)}\n  - _Requirements: FR-1, AC-1.1_\n\n"
        )


def run_folder(project: Path, number: int) -> Path:
    return project / "specs" / f"run-{number:03}"


def spec_project(project: Path, runs: int, size: Size = REAL, live_one_in: int = LIVE_ONE_IN) -> Path:
    """A git repository on a feature branch. The first run and every fifth after it are live, and the rest
    finished a day ago. They were committed then too, since a commit is a sign of life."""
    project.mkdir(parents=True, exist_ok=True)
    yesterday = time.time() - _FINISHED_SECONDS_AGO
    _git(project, "init", "--initial-branch=main", "--template=")
    commit(project, "Start the project", yesterday)
    _git(project, "checkout", "-b", "feature")
    for number in range(runs):
        if number % live_one_in:
            _write_run(run_folder(project, number), size, size.tasks, yesterday)
    commit(project, "Add the finished specs", yesterday)
    for number in range(0, runs, live_one_in):
        _write_run(run_folder(project, number), size, size.tasks * 3 // 5, time.time() - 30)
    (project / "specs/.current-spec").write_text(f"{run_folder(project, 0).name}\n")
    commit(project, "Add the live specs")
    return project


def add_archive(project: Path, changes: int = 500) -> None:
    """OpenSpec's archive, committed. It holds no run, so it should cost nothing."""
    for number in range(changes):
        folder = project / f"openspec/changes/archive/2026-01-05-change-{number:03}"
        (folder / "specs/feature").mkdir(parents=True)
        text = RunText(folder.name, Size(tasks=12))
        (folder / "tasks.md").write_text(text.tasks(12 - number % 2), encoding="utf-8")
        for name in ("proposal.md", "design.md", "specs/feature/spec.md"):
            (folder / name).write_text(text.words(300), encoding="utf-8")
    commit(project, "Archive the changes")


def add_dormant_runs(project: Path, numbers: range) -> None:
    """Half of them finished, and half abandoned, a month ago."""
    end = time.time() - 30 * 86_400
    for number in numbers:
        _write_run(run_folder(project, number), REAL, REAL.tasks // (1 + number % 2), end)


def _write_run(folder: Path, size: Size, done: int, end: float) -> None:
    folder.mkdir(parents=True)
    for name, text in RunText(folder.name, size).files(done, end).items():
        (folder / name).write_text(text, encoding="utf-8")
        os.utime(folder / name, (end, end))


def chain_project(project: Path, hops: int) -> Path:
    """One review chain, sent back for rework at every hop."""
    from reviewtop.demo.ccb import CcbProject  # only there once the environments are set up

    text, ccb, now = RunText("chain"), CcbProject(project), datetime.now(UTC)
    start, minute = now - timedelta(minutes=2 * hops + 1), timedelta(minutes=1)
    chain = ccb.loop("loop", max_rework_rounds=hops).start(start, "node", text.words(30))
    for hop in range(hops):
        chain.ask(start + (2 * hop + 1) * minute)
        chain.review(start + (2 * hop + 2) * minute, f"status: rework_required\n- {text.words(40)}")
    ccb.heartbeat(now)
    return project


def commit(project: Path, subject: str, at: float | None = None) -> None:
    _git(project, "add", "--all")
    _git(project, "commit", "--allow-empty", "--message", subject, at=at)


def _git(project: Path, *arguments: str, at: float | None = None) -> None:
    # No settings of the user's, and no housekeeping that would outlive the benchmark.
    isolated = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    if at:
        isolated |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), timestamp(at))
    settings = ("user.name=spec-executor", "user.email=executor@example.invalid", "gc.auto=0")
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *arguments], cwd=project, env=isolated, check=True, capture_output=True)


NAMED: dict[str, Callable[[Path], Path]] = {
    "one": lambda project: spec_project(project, 1),
    "twenty": lambda project: spec_project(project, 20),
    "fleet": lambda project: spec_project(project, 200),
    "signals": lambda project: spec_project(project, 1, MANY_SIGNALS),
    "heavy": lambda project: spec_project(project, 1, HEAVY),
    "chain": lambda project: chain_project(project, 1000),
}
