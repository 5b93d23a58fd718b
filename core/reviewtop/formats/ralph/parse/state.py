"""Parses .ralph-state.json, in which any field may be absent, null or of another type."""

import json
from typing import Any

from msgspec import Struct

from reviewtop.formats.ralph.parse.signals import LIMIT_CODES
from reviewtop.io.files import Unreadable
from reviewtop.io.jsonl import BadJson, Record, decode_object
from reviewtop.io.lines import excerpt, split_lines
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref

_LOCATED_KEYS = (
    "phase",
    "taskIndex",
    "totalTasks",
    "taskIteration",
    "globalIteration",
    "awaitingApproval",
    "awaitingHumanInput",
    "external_unmarks",
    "fixTaskMap",
    "circuitBreaker",
    "chat",
    "repairIteration",
    "recoveryMode",
    "ciSnapshot",
    "quickAuthorization",
    "activePrototypes",
)
_NEWER_KEYS = ("quickAuthorization", "activePrototypes")
_RALPHHARNESS_KEYS = ("circuitBreaker", "ciSnapshot", "executionPhase", "external_unmarks", "chat")
_REWOUND = {"reviewer": {"lastReadLine": 0}}  # what our own bootstrap leaves, so no clue
_EXECUTING = ("execution", "implement", "implementation", "executing")
_COMPLETE = ("complete", "completed", "done", "finished")


class Fix(Struct, frozen=True):
    attempts: int
    fix_tasks: tuple[str, ...]


class State(Struct, frozen=True):
    file: str
    refs: dict[str, Ref]
    phase: str | None
    task_index: int | None
    total_tasks: int | None
    task_iteration: int
    max_task_iterations: int
    global_iteration: int
    max_global_iterations: int
    awaiting_approval: bool
    awaiting_human_input: bool
    quick_mode: bool
    quick_authorised: bool
    prototypes: int  # that are active
    newer_key: str  # one that smart-ralph 4.9 does not write
    unmarks: dict[str, int]
    fixes: dict[str, Fix]
    max_fixes: int
    max_fix_depth: int
    breaker_open: bool
    breaker_reason: str
    repair_iteration: int
    failed_story: str
    recovery_mode: bool
    ci: dict[str, str]  # pass, fail or skip, by check
    ralphharness_key: str  # one that no other harness writes
    reviewer_place: str  # in the chat
    essence: int  # differs with anything but that

    @property
    def executing(self) -> bool:
        return (self.phase or "").lower() in _EXECUTING

    @property
    def complete(self) -> bool:
        return (self.phase or "").lower() in _COMPLETE

    @property
    def failing_checks(self) -> list[str]:
        return [check for check, result in self.ci.items() if result == "fail"]

    def ref(self, key: str) -> Ref:
        return self.refs.get(key) or Ref(self.file)


def decode_state(text: str, file: str) -> Record:
    """The file's one object. Raises `Unreadable`."""
    try:
        return decode_object(text)
    except BadJson as bad:
        reason = f"is not valid JSON ({bad.detail})" if bad.detail else bad.fault
        fix = "Repair the JSON: the harness cannot read it either."
        raise Unreadable(file, LIMIT_CODES.get(bad.fault, "state_unparsable"), reason, fix) from None


def parse_state(text: str, file: str) -> State:
    """Raises `Unreadable`, so that the caller can keep its last good value."""
    state = decode_state(text, file)
    breaker = _object(state.get("circuitBreaker"))
    phase, prototypes = state.get("phase"), state.get("activePrototypes")

    def number(key: str, default: int) -> int:
        value = _integer(state.get(key))
        return default if value is None else value

    return State(
        file=file,
        refs=_locate(text, file),
        phase=one_line(phase, 40) if isinstance(phase, str) else None,
        task_index=_integer(state.get("taskIndex")),
        total_tasks=_integer(state.get("totalTasks")),
        task_iteration=number("taskIteration", 1),
        max_task_iterations=number("maxTaskIterations", 5),
        global_iteration=number("globalIteration", 1),
        max_global_iterations=number("maxGlobalIterations", 100),
        awaiting_approval=_is_true(state.get("awaitingApproval")),
        awaiting_human_input=_is_true(state.get("awaitingHumanInput")),
        quick_mode=_is_true(state.get("quickMode")),
        quick_authorised=bool(_object(state.get("quickAuthorization")).get("source")),
        prototypes=len(prototypes) if isinstance(prototypes, dict | list) else 0,
        newer_key=next((key for key in _NEWER_KEYS if key in state), ""),
        unmarks={one_line(k): _integer(n) or 0 for k, n in _object(state.get("external_unmarks")).items()},
        fixes={one_line(k): _fix(_object(fix)) for k, fix in _object(state.get("fixTaskMap")).items()},
        max_fixes=number("maxFixTasksPerOriginal", 3),
        max_fix_depth=number("maxFixTaskDepth", 3),
        breaker_open=str(breaker.get("state")).casefold() == "open",
        breaker_reason=one_line(str(breaker.get("trippedReason") or "")),
        repair_iteration=number("repairIteration", 0),
        failed_story=one_line(str(state.get("failedStory") or "")),
        recovery_mode=_is_true(state.get("recoveryMode")),
        ci={
            one_line(check, 30): one_line(str(_object(result).get("result") or result), 20).lower()
            for check, result in _object(state.get("ciSnapshot")).items()
            if isinstance(result, str) or _object(result).get("result")
        },
        ralphharness_key=next((k for k in _RALPHHARNESS_KEYS if state.get(k, _REWOUND) != _REWOUND), ""),
        reviewer_place=str(_object(state.get("chat")).get("reviewer")),
        essence=hash(
            json.dumps(state | {"chat": _object(state.get("chat")).get("executor")}, sort_keys=True)
        ),
    )


def _locate(text: str, file: str) -> dict[str, Ref]:
    lines = split_lines(text)
    refs = {}
    for key in _LOCATED_KEYS:
        # The least indented mention is the top-level one.
        quoted = f'"{key}"'
        mentions = [(line.index(quoted), n) for n, line in enumerate(lines) if quoted in line]
        if mentions:
            index = min(mentions)[1]
            refs[key] = Ref(file, index + 1, excerpt(lines[index]))
    return refs


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _is_true(value: object) -> bool:
    # The harness compares jq's raw output, to which true and "true" are the same.
    return value is True or value == "true"


def _integer(value: object) -> int | None:
    written = str(value).strip().removesuffix(".0")
    return int(written) if written.isdecimal() and len(written) < 19 else None


def _fix(fix: dict[str, Any]) -> Fix:
    ids = fix.get("fixTaskIds")
    return Fix(_integer(fix.get("attempts")) or 0, tuple(map(str, ids)) if isinstance(ids, list) else ())
