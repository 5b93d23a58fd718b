"""Writes a session's records the way Claude Code does, for the demo and the tests."""

import copy
import json
import time
from datetime import datetime
from pathlib import Path

from reviewtop.agents.claude_session import folder_name


class ClaudeWriter:
    """The session passes for the process `pid`, which must have started by now."""

    def __init__(self, root: Path, project: Path, pid: int, session: str = "session-1") -> None:
        self.transcript = root / "projects" / folder_name(project) / f"{session}.jsonl"
        self.pid_file = root / "sessions" / f"{pid}.json"
        self._project, self._calls = project, 0
        self._identity = {
            "pid": pid,
            "sessionId": session,
            "cwd": str(project),
            "startedAt": time.time() * 1000,
        }
        for path in (self.transcript, self.pid_file):
            path.parent.mkdir(parents=True, exist_ok=True)

    def status(self, status: str, **fields: object) -> None:
        self._identity |= fields
        draft = self.pid_file.with_suffix(".draft")
        draft.write_text(json.dumps(self._identity | {"status": status}), encoding="utf-8")
        draft.replace(self.pid_file)

    def record(self, at: datetime, kind: str, **fields: object) -> None:
        common = {"type": kind, "timestamp": at.isoformat(), "cwd": str(self._project), "version": "2.1.358"}
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps(common | fields) + "\n")

    def prompt(self, at: datetime, text: str, **fields: object) -> None:
        self.record(at, "user", message={"content": text}, **fields)
        self.status("busy")

    def command(self, at: datetime, name: str, arguments: str = "") -> None:
        tags = f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>"
        self.prompt(at, f"<command-message>{name}</command-message>\n{tags}")

    def call(self, at: datetime, tool: str, **given: object) -> None:
        """It also answers the call before."""
        if self._calls:
            self.result(at)
        self._calls += 1
        block = {"type": "tool_use", "id": f"call-{self._calls}", "name": tool, "input": given}
        self.record(at, "assistant", message={"content": [block], "stop_reason": "tool_use"})
        self.status("busy")

    def end_turn(self, at: datetime) -> None:
        self.record(at, "assistant", message={"content": [], "stop_reason": "end_turn"})

    def subagent(self, description: str) -> "ClaudeWriter":
        folder = self.transcript.with_suffix("") / "subagents"
        folder.mkdir(parents=True, exist_ok=True)
        writer = copy.copy(self)
        writer.transcript, writer._calls = folder / f"agent-{len(list(folder.iterdir()))}.jsonl", 0
        about = json.dumps({"description": description})
        writer.transcript.with_suffix(".meta.json").write_text(about, encoding="utf-8")
        return writer

    def ask_permission(self, at: datetime, tool: str, **given: object) -> None:
        self.call(at, tool, **given)
        self.status("waiting", waitingFor="permission prompt")

    def result(self, at: datetime, output: str = "") -> None:
        block = {"type": "tool_result", "tool_use_id": f"call-{self._calls}", "content": output}
        self.record(at, "user", message={"content": [block]})
