"""Makes what a host sent fit to use here: its text cleaned, its times on our clock, its files not ours."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.summary import RunSummary
from reviewtop.model.text import clean, one_line
from reviewtop.model.times import EARLIEST, LATEST, iso, parse_time
from reviewtop.model.verdict import Finding, Ref

Value = TypeVar("Value")

_LONGEST_LINE = 2000
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_AS_WRITTEN = ("timestamp", "excerpt", "text", "reason", "title")  # keys whose values are an agent's words


class Arrival(Struct, frozen=True):
    """Its methods raise ValueError, TypeError or RecursionError for what no reviewtop would send."""

    host: str
    clock_lag: timedelta = timedelta()

    def summary(self, sent: RunSummary) -> RunSummary:
        run = self.value(sent, one_line_each=True)
        said = run.conclusion
        if said.calls_for_action and not any(f"{self.host}{end}" in said.advice for end in ":,. )"):
            said = replace(said, advice=f"On {self.host}: {said.advice}")
        return replace(
            run,
            id=f"{self.host}:{run.id}",
            host=self.host,
            clock_lag=self.clock_lag,
            conclusion=said,
            group=run.group and f"{self.host}:{run.project.name} · {run.group}",
        )

    def problem(self, sent: Finding) -> Finding:
        problem = self.value(sent, one_line_each=True)
        return replace(problem, message=f"{self.host}: {problem.message}")

    def value(self, sent: Value, one_line_each: bool = False) -> Value:
        return cast("Value", self._value(sent, one_line_each))

    def document(self, sent: Any, key: str = "") -> Any:
        if isinstance(sent, dict):
            return {clean(name): self.document(value, name) for name, value in sent.items()}
        if isinstance(sent, list):
            return [self.document(value, key) for value in sent]
        if not isinstance(sent, str):
            return sent
        is_time = self.clock_lag and key not in _AS_WRITTEN and _TIME.fullmatch(sent)
        return iso(self._time(time)) if is_time and (time := parse_time(sent)) else clean(sent)

    def metrics(self, sent: dict[str, float | None]) -> dict[str, float | None]:
        lag = self.clock_lag.total_seconds()
        return {
            name: figure + lag if figure and name.endswith("_timestamp_seconds") else figure
            for name, figure in sent.items()
        }

    def _value(self, sent: Any, one_line_each: bool) -> Any:
        if type(sent) is str:
            is_plain = sent.isprintable() and len(sent) <= _LONGEST_LINE
            return sent if is_plain else one_line(sent, _LONGEST_LINE) if one_line_each else clean(sent)
        if isinstance(sent, tuple | list | frozenset):
            return type(sent)(self._value(each, one_line_each) for each in sent) if sent else sent
        if isinstance(sent, Struct):
            fields = {
                name: self._value(getattr(sent, name), one_line_each) for name in sent.__struct_fields__
            }
            if isinstance(sent, Ref):  # or a file of that name here would be quoted, and opened in the editor
                fields["file"] = f"{self.host}:{fields['file']}"
            return replace(sent, **fields)
        if isinstance(sent, Path):
            return sent if (safe := self._value(str(sent), True)) == str(sent) else Path(safe)
        return self._time(sent) if isinstance(sent, datetime) else sent

    def _time(self, sent: datetime) -> datetime:
        """A time with no zone fails the comparison."""
        if not EARLIEST < sent < LATEST:
            return min(max(sent, EARLIEST), LATEST)
        return EARLIEST + min(max(sent - EARLIEST + self.clock_lag, timedelta()), LATEST - EARLIEST)
