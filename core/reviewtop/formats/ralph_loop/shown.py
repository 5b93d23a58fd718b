"""What the timeline and the commands show of a loop."""

from collections.abc import Iterator
from datetime import datetime

from reviewtop.formats.ralph_loop.case import LoopCase
from reviewtop.model.documents import Json
from reviewtop.model.events import Basis, Event, Kind
from reviewtop.model.prose import Sections
from reviewtop.runs.output import SpecOutput

_MOST_TOLD = 10


def iteration_events(case: LoopCase) -> Iterator[Event]:
    """Each when it ended, after its commits; the last also when it began."""
    for each in case.standing.iterations if not case.standing.checked_out else ():
        label = f"iteration{'s' * (each.through > each.number)} {each.name}"
        text = f"{label}: {case.changed_in(each)}" if each.ended else f"{label} began"
        body = "\n".join((label, *(commit.label for commit in each.commits), *each.files))
        yield Event(
            each.ended or each.began,
            Basis.DERIVED,
            Kind.ITERATION,
            "executor",
            "",
            text,
            None,
            body,
            label=label,
        )


class LoopOutput(SpecOutput):
    case: LoopCase

    def json(self, now: datetime) -> Json:
        state = self.case.state
        return super().json(now) | {"loop": state and {"iteration": state.iteration, "limit": state.limit}}

    def reasoning(self) -> Sections:
        case = self.case
        told = () if case.standing.checked_out else case.standing.iterations[-_MOST_TOLD:]
        lines = [f"  {each.name:>5}  {case.changed_in(each)}" for each in told]
        return super().reasoning() | ({"What each iteration changed": lines} if lines else {})

    def metrics(self) -> dict[str, float | None]:
        state = self.case.state
        counts = {"loop_iteration": state.iteration, "loop_limit": state.limit} if state else {}
        return super().metrics() | counts
