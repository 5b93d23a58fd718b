"""Reads Claude Code's transcript records, in its older and newer styles."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from zoneinfo import ZoneInfo

from reviewtop.agents.jobs import checks_a_box
from reviewtop.agents.notes import Notes, epoch_time, mapping, words
from reviewtop.agents.wake_ups import WakeUps
from reviewtop.io.jsonl import Record
from reviewtop.model.agents import ClueKind, Clues, HookEnding

_COMMAND = re.compile(r"<command-name>/([\w.-]+)(?::([\w-]+))?</command-name>(?:\s*<command-args>([^<]*))?")
_RESETS = re.compile(r"resets (?:(\w{3}) )?(\d\d?)(?::(\d\d))? ?([ap]m) \(([\w/+-]+)\)")
_CHECKED_LINE = re.compile(r"^[ \t]{0,12}[-*+] \[[xX]\]", re.MULTILINE)
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# A built-in command, a command typed after "!", and their output.
_NO_TURN = ("<local-command-", "<command-name>", "<bash-")
_SILENT_ENDING = HookEnding("", "it gave no order to go on")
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
        self.rested_at: datetime | None = None  # when its stop hooks, or a compaction, were last over
        self.version: tuple[int, ...] = ()
        self.first_cwd = ""
        self.headless = self.has_replied = self.delegates_in_background = self.runs_in_background = False
        self.exited_on_error = False  # and has had no reply since
        self.cleared_at: datetime | None = None  # if /clear began it
        self.closed_at: datetime | None = None  # if the process has left it, by exiting or by /clear
        self.continued_in = ""  # the session that took it into the background
        self.wake_ups = WakeUps()
        self._request: object = None
        self._records = 0
        self._hook_said: HookEnding | None = None
        self._let_go: HookEnding | None = None
        self._let_go_at = 0  # in records

    @property
    def landmarks(self) -> tuple[bytes, ...]:
        role = () if self.part.role else (b'"Skill"', b'"subagent_type"', *self.jobs.landmarks)
        return (b"<command-name>/", *role, *((b'"Cron',) if self.last is Last.END_TURN else ()))

    @property
    def hook_let_go(self) -> str:
        """Why the stop hook last let it stop, unless a later turn has made that old news."""
        ending = self._let_go
        lasts = ending and self._records - self._let_go_at < ending.lasts
        return ending.why if ending and (lasts or self.last is Last.END_TURN) else ""

    def skip_ahead(self) -> None:
        super().skip_ahead()
        self._let_go = self._hook_said = None
        self.exited_on_error = False

    def take(self, record: Record) -> None:
        kind, time = record.get("type"), self._dated(record)
        self._records += 1
        self.cwd = words(record.get("cwd")) or self.cwd
        self.first_cwd = self.first_cwd or self.cwd
        if version := words(record.get("version")):
            self.version = tuple(int(part) for part in re.findall(r"\d{1,6}", version)[:3])
        if entrypoint := words(record.get("entrypoint")):
            self.headless = entrypoint.startswith("sdk")
        if kind == "user":
            self._user(record, time)
        elif kind == "assistant":
            self._assistant(record, time)
        elif kind == "api-request":
            self._requested(record.get("requestDigest"), time)
        elif kind == "system":
            self._system(record, time)
        elif kind == "attachment":
            self._attachment(mapping(record.get("attachment")), time)
        elif kind == "cost-state":
            began, lasted = record.get("startTime"), record.get("totalDuration")
            ended = began + lasted if isinstance(began, int) and isinstance(lasted, int) else None
            self.closed_at = epoch_time(ended, 1000) or self.last_event
            self.exited_on_error |= self.last in (Last.LIMIT, Last.LOGIN, Last.ERROR)
        elif kind == "continued-in":
            self.continued_in = words(record.get("continuedInSessionId"))
        elif kind == "agent-setting" and (reviewer := self.reviewer_named(words(record.get("agentSetting")))):
            self.set_up_as_reviewer = f"it was started as {reviewer}"

    def _requested(self, digest: object, time: datetime | None) -> None:
        if time and self.last_at and time < self.last_at and self.last is not Last.MID_TURN:
            return  # written after its own reply
        again = self._request is not None and self._request == digest
        self._happened(Last.RETRY if again else Last.MID_TURN, self.last_at if again else time)
        self._request = digest

    def _happened(self, last: Last, time: datetime | None, reopens: bool = True) -> None:
        self.last, self.last_at, self._request = last, time, None
        if reopens:
            self.closed_at, self.continued_in = None, ""
        if self._let_go and not self._let_go.lasts:
            self._let_go = None

    def _system(self, record: Record, time: datetime | None) -> None:
        kind = record.get("subtype")
        if kind in ("stop_hook_summary", "turn_duration", "compact_boundary"):
            self.rested_at = time
        if kind == "api_error":
            self._happened(Last.RETRY, self.last_at if self.last is Last.RETRY else time)
        elif kind == "stop_hook_summary":
            # A block's reason is among the errors, but so is a hook's own failure. Only a block goes on.
            sent_on = record.get("hookErrors") and self.last is not Last.END_TURN
            self._let_go = None if sent_on else self._hook_said or _SILENT_ENDING
            self._let_go_at, self._hook_said = self._records, None
        elif kind == "turn_duration" and self.last is Last.MID_TURN and not self.open_calls:
            self.last, self.last_at = Last.END_TURN, time  # a tool can end a turn, with no last reply

    def _attachment(self, attached: Record, time: datetime | None) -> None:
        if attached.get("hookEvent") == "Stop":
            printed = (words(attached.get(key)) for key in ("content", "stdout", "stderr"))
            self.jobs.hook_said(next(filter(None, printed), ""))
        if attached.get("hookEvent") == "Stop" and (said := words(attached.get("stderr"))):
            endings = (ending for clues in self._known for ending in clues.hook_endings)
            self._hook_said = next((ending for ending in endings if ending.sign in said), self._hook_said)
        elif attached.get("hookName") == "SessionStart:clear":
            self._cleared(time)

    def _cleared(self, time: datetime | None) -> None:
        if self.last is Last.NOTHING:
            self.cleared_at = self.cleared_at or time

    def _user(self, record: Record, time: datetime | None) -> None:
        blocks = _blocks(record)
        text = next((words(block.get("text")) for block in blocks if block.get("type") == "text"), "")
        command = _COMMAND.search(text) if text.startswith("<command-") else None
        # With no plugin's name before it, it may be a built-in one.
        if command and (command[2] or text.startswith("<command-message>") or self.jobs.knows(command[1])):
            self._ran_command(command[1], command[2] or "", command[3] or "")
        elif record.get("isCompactSummary") or text.startswith(_NO_TURN):
            if text.startswith("<command-name>/clear<"):
                self._cleared(time)
            return
        elif text.startswith("Stop hook feedback:"):
            self._told(ClueKind.HOOK, text)
        elif record.get("isSidechain"):
            self._told(ClueKind.DELEGATION, text)
        elif not record.get("isMeta") and not text.startswith("<"):
            self._prompted(text)
        results = [block for block in blocks if block.get("type") == "tool_result"]
        outcome = mapping(record.get("toolUseResult"))
        self.delegates_in_background |= outcome.get("status") == "async_launched"
        self.runs_in_background |= bool(outcome.get("backgroundTaskId"))
        for result in results:
            self.open_calls.pop(call := words(result.get("tool_use_id")), None)
            self.wake_ups.answered(call, bool(result.get("is_error")), words(outcome.get("id")))
        if not results and not record.get("isMeta"):
            self.open_calls.clear()  # a killed session leaves its call open for ever
            self.has_conversation = True
        interrupted = text.startswith("[Request interrupted by user")
        if interrupted:
            self.wake_ups.interrupted()
        # On its way out, the process cuts its tools off and records that.
        self._happened(Last.INTERRUPTED if interrupted else Last.MID_TURN, time, not (results or interrupted))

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
        # A subagent's replies credit the skill of whoever sent it out, which says nothing new of that job.
        self._ran_command(plugin, command, None, hires=not record.get("isSidechain"))
        for block in blocks:
            if isinstance(text := block.get("text"), str):
                self.jobs.replied(text)
            if block.get("type") == "tool_use":
                self._call(block.get("id"), block.get("name"), time)
                tool, given = words(block.get("name")), mapping(block.get("input"))
                self._used(tool, given)
                self.wake_ups.asked(words(block.get("id")), tool, given, time)
                self.has_conversation = True
        if mapping(record.get("message")).get("model") != "<synthetic>":  # as on resuming a turn cut short
            self.has_replied, self.exited_on_error = True, False
        ended = mapping(record.get("message")).get("stop_reason") in ("end_turn", "stop_sequence", "refusal")
        if ended:
            self.open_calls.clear()
        self._happened(Last.END_TURN if ended else Last.MID_TURN, time)

    def _used(self, tool: str, given: Record) -> None:
        if tool in ("Agent", "Task"):
            self._told(ClueKind.DELEGATION, words(given.get("prompt")))
            self.jobs.delegated(words(given.get("prompt")))
            self._delegated_to(words(given.get("subagent_type")))
        elif tool == "Skill":
            plugin, _, command = words(given.get("skill")).lstrip("/").partition(":")
            self._ran_command(plugin, command, words(given.get("args")))
        writes = tool in _WRITING_TOOLS
        drafts = tool == "Write" and self.jobs.is_planning  # a new list may come with a box checked
        self._touched(words(given.get("file_path")), writes, writes and not drafts and _ticks(given))
        self._ran_shell(words(given.get("command")))


def _ticks(given: Record) -> bool:
    if "content" in given:
        return bool(_CHECKED_LINE.search(str(given["content"])))
    edits = map(mapping, listed) if isinstance(listed := given.get("edits"), list) else [given]
    return any(checks_a_box(str(edit.get("old_string")), str(edit.get("new_string"))) for edit in edits)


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
