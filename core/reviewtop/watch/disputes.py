"""The disputes in a run's history, whichever kind of run it is."""

from typing import assert_never

from reviewtop.ccb.model import ChainRun
from reviewtop.ccb.rules.dispute import chain_dispute
from reviewtop.io.lines import SourceFiles
from reviewtop.model.dispute import Dispute
from reviewtop.model.errors import UsageError
from reviewtop.runs.case import SpecRun
from reviewtop.runs.history.disputes import Disputes
from reviewtop.runs.history.task_commits import with_commits
from reviewtop.watch.history import History


def dispute_of(history: History, written: str) -> Dispute:
    """It reads files and asks git. Raises `UsageError` for a task that the run does not have."""
    match run := history.run:
        case SpecRun():
            body_of = SourceFiles(run.past_contents).body
            disputes = Disputes(run, history.events, body_of)
            name = disputes.find(written)
            return disputes.dispute(name, with_commits(run, disputes, name, history.events, body_of))
        case ChainRun():
            if written not in ("all", run.name, run.task, *(str(hop.number) for hop in run.hops)):
                raise UsageError("A chain has one dispute: ask for it with --task all.")
            return chain_dispute(run)
        case _:
            assert_never(run)


def all_disputes(history: History) -> list[Dispute]:
    """Those with an objection in them, and without their commits."""
    match run := history.run:
        case SpecRun():
            disputes = Disputes(run, history.events, SourceFiles(run.past_contents).body)
            return [disputes.dispute(name, disputes.thread(name)) for name in disputes.contested()]
        case ChainRun():
            return [dispute for dispute in [chain_dispute(run)] if dispute.objections]
        case _:
            assert_never(run)
