"""Writes a spec run the way RalphHarness does, for the demo and the tests. Every time is an argument."""

import json
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from reviewtop.model.times import iso

# Spelled out, as the harness does, so that the tests would notice a reader that drifted from them.
TASKS, PROGRESS, STATE = "tasks.md", ".progress.md", ".ralph-state.json"
SIGNALS, CHAT, REVIEWS = "signals.jsonl", "chat.md", "task_review.md"


class SpecWriter:
    def __init__(self, folder: Path, tasks: dict[str, str]) -> None:
        self.folder = folder
        self.tasks = tasks
        self.phases = dict.fromkeys(list(tasks)[:1], "Phase 1: Build")  # by their first task
        self.reviewed = True  # as RalphHarness's runs may be
        self.checked: set[str] = set()
        self.done_when: dict[str, str] = {}  # where it is not the usual
        folder.mkdir(parents=True, exist_ok=True)

    def begin(self, at: datetime) -> None:
        self.check(at)

    def check(self, at: datetime, *task_ids: str, done: bool = True) -> None:
        """Tick tasks, and move the state's pointer along."""
        self.checked = self.checked | set(task_ids) if done else self.checked - set(task_ids)
        headings = {task_id: f"## {phase}\n\n" for task_id, phase in self.phases.items()}
        blocks = [
            f"{headings.get(task_id, '')}- [{'x' if task_id in self.checked else ' '}] {task_id} {title}\n"
            f"  - **Do**: {title}, following design.md.\n"
            f"  - **Done when**: {self.done_when.get(task_id, 'its tests pass')}\n"
            f"  - **Verify**: `pytest -q`\n"
            for task_id, title in self.tasks.items()
        ]
        self.write(at, TASKS, f"# Tasks: {self.folder.name}\n\n" + "\n".join(blocks))
        self.state(at)

    def state(self, at: datetime, **fields: object) -> None:
        open_positions = [n for n, task_id in enumerate(self.tasks) if task_id not in self.checked]
        state = {
            "name": self.folder.name,
            "phase": "execution",
            "taskIndex": min(open_positions, default=len(self.tasks)),
            "totalTasks": len(self.tasks),
        } | ({"chat": {"reviewer": {"lastReadLine": 12}}} if self.reviewed else {})
        self.write(at, STATE, json.dumps(state | fields, indent=2) + "\n")

    def signal(
        self,
        at: datetime,
        name: str,
        task: str,
        reason: str,
        sender: str = "external-reviewer",
        **fields: object,
    ) -> None:
        event = {"type": "control", "signal": name, "from": sender, "to": "coordinator", "task": task}
        rest = {"status": "active", "timestamp": iso(at), "iteration": 1, "reason": reason}
        self.append(at, SIGNALS, json.dumps(event | rest | fields, separators=(",", ":")) + "\n")

    def heartbeat(self, at: datetime, task: str, reason: str, name: str = "ALIVE") -> None:
        self.signal(at, name, task, reason, sender="spec-executor")

    def say(self, at: datetime, writer: str, addressee: str, task: str, signal: str, text: str) -> None:
        header = f"### [{iso(at)}] {writer} → {addressee}"
        self.append(at, CHAT, f"{header}\n**Task**: {task}\n**Signal**: {signal}\n\n{text}\n\n")

    def review(self, at: datetime, task: str, status: str, **fields: str) -> None:
        values = {
            "status": status,
            "severity": "none" if status == "PASS" else "major",
            "reviewed_at": iso(at),
        }
        lines = [f"- {key}: {value}\n" for key, value in (values | fields).items()]
        self.append(at, REVIEWS, f"### [task-{task}] {self.tasks.get(task, '')}\n{''.join(lines)}\n")

    def learn(self, at: datetime, learning: str) -> None:
        heading = "" if (self.folder / PROGRESS).exists() else "## Blockers\n\n- None\n\n## Learnings\n\n"
        self.append(at, PROGRESS, f"{heading}- {learning}\n")

    def append(self, at: datetime, name: str, text: str) -> None:
        path = self.folder / name
        self.write(at, name, (path.read_bytes() if path.exists() else b"") + text.encode())

    def write(self, at: datetime, name: str, contents: str | bytes) -> None:
        """By rename, so that nobody sees the file before it has the script's time."""
        draft = self.folder / f".{name}.draft"
        draft.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        os.utime(draft, (at.timestamp(), at.timestamp()))
        draft.replace(self.folder / name)


class RepositoryWriter:
    """Does nothing where git is not installed: the run then simply has no history."""

    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self._git("init", "--initial-branch=main", "--template=")

    def switch(self, branch: str) -> None:
        self._git("checkout", "-b", branch)

    def commit(self, at: datetime, subject: str, files: dict[str, str] | None = None) -> None:
        for name, text in (files or {}).items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")
        identity = {"NAME": "spec-executor", "EMAIL": "executor@example.invalid", "DATE": iso(at)}
        who = {
            f"GIT_{part}_{key}": value for part in ("AUTHOR", "COMMITTER") for key, value in identity.items()
        }
        self._git("add", "--all")
        self._git("commit", "--allow-empty", "--message", subject, **who)

    def _git(self, *arguments: str, **environment: str) -> None:
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
        import git

        # The user's own hooks and signing have no place here, and nor has any repository they are in.
        place = {"GIT_DIR": str(self.root / ".git"), "GIT_WORK_TREE": str(self.root)}
        isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        with suppress(git.GitError):
            git.Git(self.root).execute(["git", *arguments], env=place | isolated | environment)
