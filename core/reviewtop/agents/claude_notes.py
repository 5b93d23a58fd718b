"""Reads Claude Code's transcript records, in its older and newer styles."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from zoneinfo import ZoneInfo

from reviewtop.agents.notes import Notes, epoch_time, mapping, words
from reviewtop.io.jsonl import Record
from reviewtop.model.agents import ClueKind, Clues

_COMMAND = re.compile(r"<command-name>/([\w-]+):([\w-]+)</command-name>(?:\s*<command-args>([^<]*))?")
_RESETS = re.compile(r"resets (?:(\w{3}) )?(\d\d?)(?::(\d\d))? ?([ap]m) \(([\w/+-]+)\)")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_WRITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")


class Last(Enum):
    """The last thing that happened in the conversation."""

    NOTHING = auto()
    MID_TURN = auto()
    END_TURN = auto()
    INTERRUPTED = auto()
    RETRY = auto()
    LIMIT = auto()
    LOGIN = auto()
    ERROR = auto()


_ERRORS = {"rate_limit": Last.LIMIT, "authentication_failed": Last.LOGIN, "billing_error": Last.LOGIN}


class ClaudeNotes(Notes):
    def __init__(self, known: Sequence[Clues]) -> None:
        super().__init__(known)
        self.last = Last.NOTHING
        self.last_at: datetime | None = None  # for retries, when they began
        self.version: tuple[int, ...] = ()
        self._request: object = None

    def take(self, record: Record) -> None:
        kind, time = record.get("type"), self._dated(record)
        self.cwd = self.cwd or words(record.get("cwd"))
        if version := words(record.get("version")):
            self.version = tuple(int(part) for part in re.findall(r"\d{1,6}", version)[:3])
        if kind == "user":
            self._user(record, time)
        elif kind == "assistant":
            self._assistant(record, time)
        elif kind == "api-request":
            again = self._request is not None and self._request == record.get("requestDigest")
            self._happened(Last.RETRY if again else Last.MID_TURN, self.last_at if again else time)
            self._request = record.get("requestDigest")
        elif kind == "system" and record.get("subtype") == "api_error":
            self._happened(Last.RETRY, self.last_at if self.last is Last.RETRY else time)
        elif kind == "agent-setting" and (reviewer := self.reviewer_named(words(record.get("agentSetting")))):
            self.set_up_as_reviewer = f"it was started as {reviewer}"

    def _happened(self, last: Last, time: datetime | None) -> None:
        self.last, self.last_at, self.has_conversation, self._request = last, time, True, None

    def _user(self, record: Record, time: datetime | None) -> None:
        blocks = _blocks(record)
        text = next((words(block.get("text")) for block in blocks if block.get("type") == "text"), "")
        command = _COMMAND.search(text) if text.startswith("<command-") else None
        if command:
            self._ran_command(command[1], command[2], command[3] or "")
        elif record.get("isCompactSummary") or text.startswith(("<local-command-", "<command-name>")):
            return
        elif text.startswith("Stop hook feedback:"):
            self._told(ClueKind.HOOK, text)
        elif record.get("isSidechain"):
            self._told(ClueKind.DELEGATION, text)
        elif not record.get("isMeta") and not text.startswith("<"):
            self._prompted(text)
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for result in results:
            self.open_calls.pop(words(result.get("tool_use_id")), None)
        if not results and not record.get("isMeta"):
            self.open_calls.clear()  # a killed session leaves its call open for ever
        self._happened(
            Last.INTERRUPTED if text.startswith("[Request interrupted by user") else Last.MID_TURN, time
        )

    def _assistant(self, record: Record, time: datetime | None) -> None:
        blocks = _blocks(record)
        if record.get("isApiErrorMessage"):
            self._happened(_ERRORS.get(words(record.get("error")), Last.ERROR), time)
            said = words(blocks[0].get("text")) if blocks else ""
            self.resets_at = epoch_time(mapping(record.get("quotaLimits")).get("resetsAt")) or _reset_in(
                said, time
            )
            return
        plugin, _, command = words(record.get("attributionSkill")).partition(":")
        self._ran_command(plugin, command, None)
        for block in blocks:
            if block.get("type") == "tool_use":
                self._call(block.get("id"), block.get("name"), time)
                self._used(words(block.get("name")), mapping(block.get("input")))
        ended = mapping(record.get("message")).get("stop_reason") in ("end_turn", "stop_sequence", "refusal")
        if ended:
            self.open_calls.clear()
        self._happened(Last.END_TURN if ended else Last.MID_TURN, time)

    def _used(self, tool: str, given: Record) -> None:
        if tool in ("Agent", "Task"):
            self._told(ClueKind.DELEGATION, words(given.get("prompt")))
            self._delegated_to(words(given.get("subagent_type")))
        self._touched(words(given.get("file_path")), tool in _WRITING_TOOLS)
        self._ran_shell(words(given.get("command")))


def _blocks(record: Record) -> list[Record]:
    content = mapping(record.get("message")).get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _reset_in(text: str, time: datetime | None) -> datetime | None:
    """Older versions say it only in words, such as "resets 7pm (UTC)"."""
    if not time or not (said := _RESETS.search(text)):
        return None
    weekday, hour, minute, half, zone = said.groups()
    with suppress(KeyError, ValueError, OSError):
        local = time.astimezone(UTC if zone == "UTC" else ZoneInfo(zone))
        today = local.replace(
            hour=int(hour) % 12 + 12 * (half == "pm"), minute=int(minute or 0), second=0, microsecond=0
        )
        for days in range(8):
            reset = today + timedelta(days=days)
            if reset > local and weekday in (None, _WEEKDAYS[reset.weekday()]):
                return reset.astimezone(UTC)
    return None
