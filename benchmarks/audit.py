"""Measures the audit of a long run beside `git log -p` over the same commits."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from commands import check
from environments import PYTHON
from processes import run_timed
from report import Row, ms
from trial import Trial
from workloads import RunText, Size, commit, task_id

_TASKS = 200
_SECONDS_A_COMMIT = 60


class Timing(NamedTuple):
    audit: float
    again: float  # after one more commit
    commits_read: int  # that second time
    git: float


def audit(trial: Trial) -> list[Row]:
    small = _timed(trial, _TASKS, trial.amount(7, quick=3))
    ratio = small.audit / small.git
    rows = [
        Row(
            "The audit of 200 tasks and 500 commits",
            f"{ms(small.audit)}: {ratio:.2f}x",
            f"`git log -p` {ms(small.git)}",
            "at most 3x",
            ratio <= 3,
        ),
        Row(
            "The same, after one more commit",
            f"{ms(small.again)}; commits read: {small.commits_read}",
            "",
            "reads only that commit",
            small.commits_read == 1,
        ),
    ]
    if not trial.quick:
        large = _timed(trial, 10 * _TASKS, 1)
        growth = large.audit / small.audit
        beside = f"`git log -p` {ms(large.git)}: {large.git / small.git:.1f}x its own"
        figure = f"{ms(large.audit)}: {growth:.1f}x the small one, {large.audit / large.git:.2f}x git"
        rows.append(Row("The audit of ten times that run", figure, beside, "at most 10x", growth <= 10))
    return rows


def _timed(trial: Trial, tasks: int, repeats: int) -> Timing:
    project, rounds = _long_run(trial.folder / f"{tasks}-tasks", tasks), []
    for _ in range(repeats):
        log = run_timed(["sh", "-c", 'git -C "$1" log -p >/dev/null', "sh", project], trial.environment)
        printed = run_timed([PYTHON, __file__, project], trial.environment).output.split()
        check("the number of tasks audited, and of those in doubt", printed[3:], [str(tasks), "1"])
        rounds.append((float(printed[0]), float(printed[1]), int(printed[2]), log.seconds))
    first, again, read, git = zip(*rounds, strict=True)
    return Timing(median(first), median(again), max(read), median(git))


def _long_run(project: Path, tasks: int) -> Path:
    project.mkdir()
    git = ["git", "-C", str(project)]
    subprocess.run([*git, "init", "--quiet", "--initial-branch=main", "--template="], check=True)
    start = int(time.time()) - 3 * tasks * _SECONDS_A_COMMIT
    with subprocess.Popen([*git, "fast-import", "--quiet"], stdin=subprocess.PIPE, text=True) as importer:
        assert importer.stdin
        for number, (subject, files) in enumerate(_commits(tasks)):
            who = f"committer executor <executor@example.invalid> {start + number * _SECONDS_A_COMMIT} +0000"
            importer.stdin.write(f"commit refs/heads/main\n{who}\ndata {len(subject)}\n{subject}\n")
            for path, text in files.items():
                importer.stdin.write(f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n")
    subprocess.run([*git, "reset", "--quiet", "--hard"], check=True)
    return project


def _commits(tasks: int) -> Iterator[tuple[str, dict[str, str]]]:
    """Each task has one commit of work and one with its tick, and every other task a fix as well."""
    text, name = RunText("long", Size(tasks=tasks)), "specs/long/tasks.md"
    pieces = text.tasks(0).split("`src/app.py`")
    plan = "".join(f"{piece}`src/part_{n}.py`" for n, piece in enumerate(pieces[:-1])) + pieces[-1]
    yield "Plan the work", {name: plan}
    for number in range(tasks):
        task, source = task_id(number), "".join(f"# {text.words(8)}\n" for _ in range(120))
        tests = "".join(f"def test_{n}():\n    assert part({n}) is True\n\n" for n in range(20))
        files = {f"src/part_{number}.py": source, f"tests/test_part_{number}.py": tests}
        yield f"Build task {task}", files
        if number % 2 and number < tasks - 1:
            yield f"Fix task {task}", {f"src/part_{number}.py": source + f"# {text.words(8)}\n"}
        note = "**SKIPPED** " if number == tasks // 2 else ""
        plan = plan.replace(f"- [ ] {task} ", f"- [x] {task} {note}", 1)
        yield f"Mark task {task} complete", {name: plan}


def _in_this_process(project: Path) -> None:
    """As the dashboard makes it, with the run already open. Start-up is measured by other rows."""
    from reviewtop.io.git import Repository
    from reviewtop.journal.store import Journal
    from reviewtop.model.settings import Settings
    from reviewtop.model.times import system_clock
    from reviewtop.watch.workspace import Workspace

    workspace = Workspace([project], Settings(), Journal())
    workspace.specs.keeps_all, workspace.specs.audits = True, False

    def timed() -> tuple[float, list[bool]]:
        snapshot = workspace.read_once(system_clock())
        run, began = snapshot.open(snapshot.runs[0]), time.perf_counter()
        items = run.audit(lambda done, total: None).items
        return time.perf_counter() - began, [item.is_flagged for item in items if item.subject == "task"]

    first, flags = timed()
    (project / "NOTES.md").write_text(f"{time.time()}\n")
    commit(project, "Add a note")
    read, edits = set[str](), Repository.edits
    Repository.edits = lambda self, shas, *rest: read.update(shas) or edits(self, shas, *rest)
    again, _ = timed()
    print(first, again, len(read), len(flags), sum(flags))


if __name__ == "__main__":
    import sys

    _in_this_process(Path(sys.argv[1]))
