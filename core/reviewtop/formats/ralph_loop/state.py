"""Reads the loop's one file as its stop hook does, which is by lines and not as YAML."""

import re
from datetime import datetime

from msgspec import Struct

from reviewtop.io.files import Unreadable
from reviewtop.io.lines import excerpt
from reviewtop.model.text import one_line
from reviewtop.model.times import parse_time
from reviewtop.model.verdict import Ref

FILE = "ralph-loop.local.md"
_SEARCHED = 64 * 1024
_KEY = re.compile(r"(active|iteration|session_id|max_iterations|completion_promise|started_at): *(.*)")
_NEEDED = ("iteration", "max_iterations", "completion_promise")
_NUMBER = re.compile(r"[0-9]{1,15}")


class State(Struct, frozen=True, kw_only=True):
    iteration: int  # the turn under way, from 1
    limit: int | None
    promise: str  # empty if there is none
    session: str  # if empty, every session in the project is looped
    started: datetime | None
    prompt: str  # its first line
    refs: dict[str, Ref]  # by key
    stops: str = ""  # why the hook will give up at the next stop
    unmeetable: str = ""  # why nothing that the agent says can be the promise
    counts: bool = True
    says_inactive: bool = False

    @property
    def endless(self) -> str:
        """Why it can never end, if it cannot."""
        if self.stops or (self.promise and not self.unmeetable):
            return ""
        bound = (
            "it has no limit" if not self.limit else "" if self.counts else "the hook cannot raise its count"
        )
        return bound and f"{bound}, and {self.unmeetable or 'no promise'}"

    @property
    def extent(self) -> str:
        return f"iteration {self.iteration:,}" + (f" of {self.limit:,}" if self.limit else "")


def parse_state(text: str, file: str) -> State:
    lines = text[:_SEARCHED].split("\n")
    rules = [n for n, line in enumerate(lines) if line.rstrip("\r") == "---"][:2]
    found = ((n, _KEY.match(lines[n].rstrip("\r"))) for n in (range(*rules) if len(rules) == 2 else ()))
    values, refs = {}, {}
    for n, key in ((n, key) for n, key in found if key):
        values[key[1]], refs[key[1]] = key[2], Ref(file, n + 1, excerpt(lines[n]))
    fix = "Delete it, and start the loop again with /ralph-loop."
    if missing := [key for key in _NEEDED if key not in values]:
        lack = f"no {missing[0]} line" if len(rules) == 2 else "no whole front matter"
        raise Unreadable(file, "loop_not_recognised", f"has {lack}, so the hook lets the agent stop", fix)
    numbers = [values[key].strip() for key in _NEEDED[:2]]
    if not all(map(_NUMBER.fullmatch, numbers)):
        raise Unreadable(
            file, "loop_not_recognised", "has a count that is no number, which ends the loop", fix
        )
    prompt = next((line for line in lines[rules[1] + 1 :] if line.strip()), "")
    promise, unmeetable = _promise(values["completion_promise"])
    stops = {
        "its lines end in CRLF, which the hook cannot read": lines[rules[0]].endswith("\r"),
        "a space follows one of its counts": numbers != [values[key] for key in _NEEDED[:2]],
        "its prompt is empty": not prompt,
    }
    return State(
        iteration=int(numbers[0]),
        limit=int(numbers[1]) or None,
        promise=one_line(promise),
        session=one_line(values.get("session_id", "")),
        started=parse_time(values.get("started_at", "").strip('" ')),
        prompt=one_line(prompt),
        refs=refs,
        stops=next((why for why, holds in stops.items() if holds), ""),
        unmeetable=unmeetable,
        counts=refs["iteration"].excerpt.startswith("iteration: "),
        says_inactive=values.get("active") == "false",
    )


def _promise(written: str) -> tuple[str, str]:
    """With why it cannot be met. The hook collapses the agent's spaces, and not the promise's."""
    is_quoted = len(written) > 1 and written[0] == written[-1] == '"'
    promise = written[1:-1] if is_quoted else written
    if promise in ("", "null"):
        return "", ""
    if promise.startswith('"') and promise.count('"') == 1:
        return promise[1:], "its promise has several lines, of which the hook reads one"
    return promise, "" if promise == " ".join(
        promise.split()
    ) else "its promise has spaces that no reply can match"
