"""A run on a host, or the host itself while it is out of sight, as a `Detail`."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from msgspec.structs import asdict, replace

from reviewtop.hosts.host import Heard, Host
from reviewtop.hosts.messages import Extras, Wants
from reviewtop.model.dispute import Dispute
from reviewtop.model.documents import Json
from reviewtop.model.errors import ReviewtopError, UsageError
from reviewtop.model.prose import Sections
from reviewtop.model.summary import HOST, RunSummary
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST, MINUTE, span
from reviewtop.model.verdict import (
    HOST_UNREACHABLE,
    READING_GIT,
    Attention,
    Conclusion,
    Finding,
    Severity,
    Step,
    Verdict,
)
from reviewtop.runs.detail import Account, Detail, History, HistoryQuery, Output

_RULE = "A host that fails, or is silent for 15 s, is unknown, and so are its runs, until it answers again."
_CONNECTING = Conclusion(Attention.UNKNOWN, READING_GIT, "Connecting…", "Wait a moment.")


def host_summary(host: Host, heard: Heard, now: datetime) -> RunSummary:
    """The row of a host that has not answered yet, or has failed."""
    name, path = host.name, Path(one_line(host.paths[0], 400) or "~")
    row = RunSummary(
        id=f"{name}:", host=name, kind=HOST, name=name, project=path, path=path, conclusion=_CONNECTING
    )
    if not (outage := heard.outage):
        return row
    lasted = now - (heard.since or now)
    headline = f"Unreachable{f' for {span(lasted)}' if lasted >= MINUTE else ''}: {outage.reason}"
    return replace(
        row,
        conclusion=Conclusion(Attention.UNKNOWN, HOST_UNREACHABLE, headline, outage.fix),
        findings=(Finding(HOST_UNREACHABLE, Severity.ERROR, f"{name}: {outage.reason}.", outage.fix),),
        valid_until=now + MINUTE - lasted % MINUTE,
    )


def out_of_sight(run: RunSummary, host: RunSummary) -> RunSummary:
    headline = f"{host.conclusion.headline}. Last seen: {run.conclusion.attention.label.lower()}"
    return replace(run, conclusion=replace(host.conclusion, headline=headline), findings=(), agents=())


class RemoteRun(Detail):
    """`extras` may ask the host. `blank` gives a run out of sight the keys of its kind."""

    def __init__(
        self,
        summary: RunSummary,
        steps: tuple[Step, ...],
        extras: Callable[[Wants], Extras],
        blank: Callable[[datetime], Output],
    ) -> None:
        said = summary.conclusion
        if said.cause == HOST_UNREACHABLE:
            steps = (Step("Can it be seen?", False, said.headline, rule=_RULE, deciding=True),)
        super().__init__(summary, Verdict(**asdict(said), steps=steps), LATEST)
        self.name, self.past_contents = summary.short_name, {}
        self._extras, self._blank = extras, blank

    @property
    def subject(self) -> str:
        return ""

    def output(self) -> Output:
        return self

    def json(self, now: datetime) -> Json:
        if document := self._extras(Wants(documents=True)).document:
            return document
        return self._blank(now).json(now) if self.summary.kind == "spec" else {}

    def metrics(self) -> dict[str, float | None]:
        return self._extras(Wants(metrics=True)).metrics or {}

    def reasoning_json(self) -> Json:
        return {}

    def reasoning(self) -> Sections:
        return {}

    def history(self, query: HistoryQuery, earlier: History | None = None) -> History:
        return History(self, query.time, query.replay, [], [])

    def dispute(self, history: History, task: str) -> Dispute:
        raise self.refusal("A dispute")

    def account(self, history: History, start: datetime | None) -> Account:
        unknown = Account(facts=[("Not known", f"{self.summary.host} did not say what happened")])
        return self._extras(Wants(accounts=True, since=start)).account or unknown

    def refusal(self, command: str) -> ReviewtopError:
        return UsageError(f"{command} needs {self.summary.host}. {self.verdict.headline}.")
