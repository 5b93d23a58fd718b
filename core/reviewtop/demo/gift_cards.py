"""The demo's superpowers run: a task uses up its rounds, a finding is parked, and the folder is deleted."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from reviewtop.demo.claude import ClaudeWriter
from reviewtop.demo.harness import RepositoryWriter
from reviewtop.demo.superpowers import LedgerWriter

_TASKS = {1: "Issue cards", 2: "Show balances", 3: "Redeem cards", 4: "Expire cards"}
_FINDING = "two tills can spend one card"
_ROUNDS = (13, 20, 28, 36, 41)  # the minute at which each of task 3's is logged


class GiftCards:
    def __init__(self, project: Path, session: ClaudeWriter) -> None:
        self._files, self._repository = LedgerWriter(project, "gift-cards", _TASKS), RepositoryWriter(project)
        self._session, self._subagent, self._edits = session, session, 0

    def scenes(self) -> Iterator[tuple[float, Callable[[datetime], object]]]:
        yield -22, self._begin
        for task, minute in {1: -21, 2: -11, 3: -1, 4: 43}.items():
            yield minute, partial(self._implement, task)
            yield minute + 5, partial(self._review, task)
            if task != 3:
                yield minute + 9, partial(self._complete, task, "review clean")
        for number, minute in enumerate(_ROUNDS, 1):
            yield minute - 4.5, partial(self._send, f"Fix Task 3, round {number}", "Edit")
            yield minute - 2, partial(self._review, 3)
            yield minute, partial(self._files.round, task=3, number=number, finding=_FINDING)
        ruling = f"Task 3: parked — {_FINDING} — Ruling: no shop has a second till yet"
        yield 42, lambda at: self._files.log(at, ruling)
        yield 42, partial(self._complete, 3, "1 parked")
        yield 53, partial(self._send, "Review the whole branch", "Read")
        yield 60, self._finish

    def _begin(self, at: datetime) -> None:
        self._files.write_plan(at)
        self._repository.commit(at, "Plan gift cards", {".gitignore": "*.draft\n"})
        self._repository.switch("feat/gift-cards")
        self._session.command(at, "superpowers:subagent-driven-development", self._files.plan)
        self._files.begin(at)

    def _send(self, description: str, tool: str, at: datetime) -> None:
        self._subagent.end_turn(at)
        self._subagent = self._session.subagent(description)
        self._subagent.call(at, tool)

    def _implement(self, task: int, at: datetime) -> None:
        self._files.brief(at, task)
        self._send(f"Implement Task {task}: {_TASKS[task]}", "Bash", at)

    def _review(self, task: int, at: datetime) -> None:
        self._edits += 1
        source = {self._files.source_of(task): "pass\n" * 12 * self._edits}
        self._repository.commit(at, f"{_TASKS[task]} (task {task})", source)
        self._files.report(at, task)
        self._send(f"Review Task {task}", "Read", at)

    def _complete(self, task: int, outcome: str, at: datetime) -> None:
        self._files.complete(at, task, outcome)

    def _finish(self, at: datetime) -> None:
        self._subagent.end_turn(at)
        self._files.delete()
        self._session.status("idle")
