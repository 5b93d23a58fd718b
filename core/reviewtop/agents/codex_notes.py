"""Reads the records of a Codex rollout."""

import re
from collections.abc import Sequence
from datetime import datetime

from reviewtop.agents.jobs import checks_a_box
from reviewtop.agents.notes import Call, Notes, epoch_time, mapping, words
from reviewtop.io.jsonl import BadJson, Record, decode_object
from reviewtop.model.agents import AgentState, Clues, Reason

_PATCHED = re.compile(r"^\*\*\* (?:Update|Add) File: (.+)$", re.MULTILINE)
# A skill, as typed or as picked from the list, or a custom prompt; and its argument.
_INVOKED = re.compile(r"(?:\$|^/(?:prompts:)?)([\w.:-]{0,80}\w)(?:\]\([^)]{0,400}\))?[ \t]*(\S*)")


class CodexNotes(Notes):
    def __init__(self, known: Sequence[Clues]) -> None:
        super().__init__(known)
        self.state = AgentState.TURN_ENDED
        self.reason: Reason | None = None
        self.since: datetime | None = None
        self.escalated: Call | None = None  # the last that asked to leave the sandbox
        self._asks_approval = True

    @property
    def landmarks(self) -> tuple[bytes, ...]:
        return (b'"input_text"',)

    def take(self, record: Record) -> None:
        time, payload = self._dated(record), mapping(record.get("payload"))
        kind = payload.get("type")
        if record.get("type") == "turn_context":
            self._asks_approval = payload.get("approval_policy") != "never"
        elif kind == "task_started":
            self._turn(AgentState.WORKING, None)
        elif kind == "turn_aborted":
            self._turn(AgentState.INTERRUPTED, time)
        elif kind == "task_complete":
            error = payload.get("error")
            limited = mapping(error).get("codex_error_info") == "usage_limit_exceeded"
            self._turn(AgentState.LIMITED if limited else AgentState.TURN_ENDED, time)
            self.reason = Reason.ERROR if error and not limited else None
        elif kind == "token_count":
            windows = [
                mapping(mapping(payload.get("rate_limits")).get(name)) for name in ("secondary", "primary")
            ]
            fullest = max(
                windows, key=lambda w: used if isinstance(used := w.get("used_percent"), int | float) else -1
            )
            self.resets_at = epoch_time(fullest.get("resets_at")) or self.resets_at
        elif kind in ("function_call", "custom_tool_call"):
            self.state, self.reason, self.since, self.has_conversation = AgentState.WORKING, None, None, True
            self._call(payload.get("call_id"), payload.get("name"), time)
            self._used(payload)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self.open_calls.pop(words(payload.get("call_id")), None)
        elif kind == "message" and payload.get("role") == "user" and isinstance(payload.get("content"), list):
            for text in (words(mapping(block).get("text")) for block in payload["content"]):
                self._heard(text)

    def _turn(self, state: AgentState, since: datetime | None) -> None:
        self.state, self.reason, self.since, self.has_conversation = state, None, since, True
        self.open_calls.clear()

    def _heard(self, text: str) -> None:
        if text.startswith(("<", "# AGENTS.md")):
            return  # put there by Codex, not typed
        for skill in filter(None, (clues.skill.search(text) for clues in self._known if clues.skill)):
            self._ran_command(skill[1], skill[2], skill[3])
        for name, argument in _INVOKED.findall(text):
            self.jobs.ran(name, argument)
        self._prompted(text)

    def _used(self, payload: Record) -> None:
        _, *parts = _PATCHED.split(patch if isinstance(patch := payload.get("input"), str) else "")
        for path, hunks in zip(parts[::2], parts[1::2], strict=True):
            lines = hunks.split("\n")
            removed, added = ("\n".join(line for line in lines if line[:1] == sign) for sign in "-+")
            self._touched(words(path), writes=True, ticks=checks_a_box(removed, added))
        try:
            given = decode_object(words(payload.get("arguments")))
        except BadJson:
            given = {"cmd": None if parts else payload.get("input")}
        self._ran_shell(words(given.get("cmd")))
        if given.get("sandbox_permissions") == "require_escalated" and self._asks_approval:
            self.escalated = self.open_call
