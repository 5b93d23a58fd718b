"""`watch` and `wait`: following runs with no screen."""

import json
import math
import select
import signal
import sys
import time
from collections.abc import Generator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

import click

from reviewtop.actions.plan import Operator
from reviewtop.alerts.announcer import Announcer
from reviewtop.alerts.changes import terminal_alert, window_title
from reviewtop.alerts.notifier import Notifier
from reviewtop.cli.context import Context, require_posix, with_context
from reviewtop.cli.options import ALERTS, BEAT, JSON, JUDGING, PATHS, RUN, command, together
from reviewtop.cli.output import print_document, shown_time, signal_terminal, status_json, warn
from reviewtop.journal.store import Journal
from reviewtop.model.errors import UsageError
from reviewtop.model.summary import HOST, RunSummary
from reviewtop.watch.beats import Beater
from reviewtop.watch.monitor import Monitor
from reviewtop.watch.snapshot import Snapshot

_CONNECTING_SECONDS = 5.0  # that hosts have for their first answer, however short the timeout


@command("watch", "stream changes and alert, with no screen")
@together(PATHS, JSON, JUDGING, ALERTS, BEAT)
@with_context
def watch(context: Context, as_json: bool, beat: bool) -> int:
    require_posix("watch")
    beater = Beater(Operator(Journal(), context.clock), lambda message: warn([message]))
    reported: set[str] = set()
    if beat and context.workspace.hosts:
        context.workspace.hosts.beat()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(0))
    with (
        closing(Notifier(context.settings.on_change, context.settings.desktop)) as notifier,
        closing(_snapshots(context)) as snapshots,
    ):
        announcer = Announcer(notifier, lambda message: warn([message]), context.journal.path.parent)
        for count, snapshot in enumerate(snapshots):
            if not count and not snapshot.runs:
                warn(["No runs yet; waiting for one."])
            problems = {problem.message for problem in snapshot.problems}
            warn(problems - reported)
            reported = problems
            if beat:
                beater.consider(snapshot)
            changes = announcer.announce(snapshot)
            titles = snapshot.titles() if changes else {}
            for change in changes:
                verdict, name = change.run.conclusion, titles.get(change.run.id, change.run.name)
                line = f"{shown_time(change.time)}  {verdict.attention.label:<9}  {name}: {verdict.headline}"
                line += "".join(
                    f" [{agent.role}: {agent.state.label}]" for agent in change.run.agents if agent.role
                )
                print(json.dumps(change.as_json()) if as_json else line, flush=True)
                if change.alerts:
                    signal_terminal(terminal_alert(change))
            if changes:
                signal_terminal(window_title(snapshot))
            if _nobody_reads():
                break
    return 0


@command("wait", "block until a run needs you or all are done")
@together(PATHS, RUN, JSON, JUDGING)
@click.option(
    "--until",
    type=click.Choice(("needs-you", "done")),
    required=True,
    help="any run needs you or is unknown, or every run is done",
)
@click.option("--timeout", metavar="SECONDS", type=float, help="give up and exit with 1 (default: never)")
@with_context
def wait(context: Context, as_json: bool, until: str, timeout: float | None) -> int:
    if timeout is not None and not timeout >= 0:
        raise UsageError("--timeout takes a number of seconds, 0 or more.")
    chosen = None
    if context.run_name:
        first = context.snapshot()
        if first.called(context.run_name) or not any(run.kind == HOST for run in first.runs):
            chosen = first.pick(context.run_name)
        del context.workspace  # that one waits for git, and a watcher's must not
    deadline = None if timeout is None else time.monotonic() + timeout
    with closing(_snapshots(context, deadline)) as snapshots:
        for snapshot in snapshots:
            runs = _waited_for(snapshot, context.run_name, chosen)
            if until == "done":
                matching = runs if all(run.is_done and not run.awaits_its_audit for run in runs) else []
            else:
                judged = (r for r in runs if r.id not in snapshot.acknowledged and not r.is_unjudged)
                matching = [run for run in judged if run.conclusion.attention.is_alarming]
            if met := bool(matching):
                break
    warn(problem.message for problem in context.workspace.missing.values())
    if as_json:
        print_document({"until": until, "met": met} | status_json(snapshot))
    elif met:
        for run in matching:
            print(f"{run.conclusion.attention.label}  {run.short_name}: {run.conclusion.headline}")
    else:
        warn([f"Gave up after {timeout:g}s waiting for {until}."])
    return int(not met)


def _waited_for(snapshot: Snapshot, name: str | None, chosen: RunSummary | None) -> list[RunSummary]:
    """A run that is named and not listed may be on a host that cannot be seen."""
    if not name:
        return [r for r in snapshot.runs if not (r.conclusion.cause == "frozen_copy" or r.is_abandoned)]
    found = [r for r in snapshot.runs if r.id == chosen.id] if chosen else snapshot.called(name)
    hosts = [r for r in snapshot.runs if r.kind == HOST and (not chosen or r.host == chosen.host)]
    return found or hosts or ([] if chosen else [snapshot.pick(name)])


def _snapshots(context: Context, deadline: float | None = None) -> Generator[Snapshot, None, None]:
    """The first that git has had its say in, and then each until the deadline."""
    queue: SimpleQueue[Snapshot] = SimpleQueue()
    monitor = Monitor(context.workspace, context.clock)
    monitor.start(queue.put)
    try:
        yield (latest := next(snapshot for snapshot in iter(queue.get, None) if not snapshot.provisional))
        hosts_due_at = time.monotonic() + _CONNECTING_SECONDS
        while True:
            end = math.inf if deadline is None else max(deadline, hosts_due_at if latest.awaited else 0)
            if (left := end - time.monotonic()) <= 0:
                return
            with suppress(Empty):
                yield (latest := queue.get(timeout=min(1, left)))
    finally:
        monitor.stop()


def _nobody_reads() -> bool:
    """A quiet run prints nothing, and so would never find out that its pipe has closed."""
    poll = select.poll()
    poll.register(sys.stdout, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))
