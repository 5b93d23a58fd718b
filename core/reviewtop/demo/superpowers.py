"""Writes a run's files the way superpowers and its controller do, for the demo and the tests."""

import os
import shutil
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path


class LedgerWriter:
    def __init__(self, root: Path, name: str, tasks: Mapping[int, str], flat: bool = False) -> None:
        self.root, self.name, self.tasks = root, name, dict(tasks)
        self.plan = f"docs/superpowers/plans/{name}.md"
        self.folder = root / ".superpowers/sdd" / ("" if flat else name)
        self.ledger = self.folder / "progress.md"

    def source_of(self, task: int) -> str:
        return f"src/{self.tasks[task].lower().replace(' ', '_')}.py"

    def section(self, task: int) -> str:
        return (
            f"### Task {task}: {self.tasks[task]}\n\n**Files:**\n- Create: `{self.source_of(task)}`\n\n"
            "- [ ] **Step 1: Write a test that fails**\n\n```python\ndef test_it(): ...\n```\n\n"
            "- [ ] **Step 2: Make it pass, and commit**\n\n"
        )

    def write_plan(self, at: datetime) -> None:
        _write(self.root / self.plan, f"# {self.name}\n\n" + "".join(map(self.section, self.tasks)), at)

    def begin(self, at: datetime) -> None:
        _write(self.root / ".superpowers/sdd/.gitignore", "*\n", at)
        _write(self.ledger, f"# SDD ledger — plan: {self.plan}\n", at)

    def log(self, at: datetime, *lines: str) -> None:
        before = self.ledger.read_text(encoding="utf-8")
        _write(self.ledger, before + "".join(f"{line}\n" for line in lines), at)

    def brief(self, at: datetime, task: int) -> None:
        _write(self.folder / f"task-{task}-brief.md", self.section(task), at)

    def report(self, at: datetime, task: int, text: str = "The tests pass.") -> None:
        _write(self.folder / f"task-{task}-report.md", f"Status: DONE\n\n{text}\n", at)

    def round(self, at: datetime, task: int, number: int, finding: str = "") -> None:
        outcome = f"0 addressed, 1 open — {finding}" if finding else "1 addressed, 0 open"
        self.log(at, f"Task {task}: fix round {number}/5 ({outcome})")

    def complete(self, at: datetime, task: int, outcome: str = "review clean") -> None:
        self.log(at, f"Task {task}: complete ({outcome})")

    def delete(self) -> None:
        shutil.rmtree(self.folder)


def _write(path: Path, text: str, at: datetime) -> None:
    """By rename, so that no watcher reads it before it has its time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(text, encoding="utf-8")
    os.utime(draft, (at.timestamp(), at.timestamp()))
    draft.replace(path)
