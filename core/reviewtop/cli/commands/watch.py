"""`watch` and `wait`: following runs with no screen."""

import json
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
from reviewtop.watch.beats import Beater
from reviewtop.watch.monitor import Monitor
from reviewtop.watch.snapshot import Snapshot


@command("watch", "stream changes and alert, with no screen")
@together(PATHS, JSON, JUDGING, ALERTS, BEAT)
@with_context
def watch(context: Context, as_json: bool, beat: bool) -> int:
    require_posix("watch")
    beater = Beater(Operator(Journal(), context.clock), lambda message: warn([message]))
    reported: set[str] = set()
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
                verdict, name = change.run.conclusion, titles[change.run.id]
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
        chosen = context.snapshot().pick(context.run_name).id
        del context.workspace  # that one waits for git, and a watcher's must not
    deadline = None if timeout is None else time.monotonic() + timeout
    with closing(_snapshots(context, deadline)) as snapshots:
        for snapshot in snapshots:
            runs = [
                r
                for r in snapshot.runs
                if r.id == chosen or not (chosen or r.conclusion.cause == "frozen_copy" or r.is_abandoned)
            ]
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
            print(f"{run.conclusion.attention.label}  {run.name}: {run.conclusion.headline}")
    else:
        warn([f"Gave up after {timeout:g}s waiting for {until}."])
    return int(not met)


def _snapshots(context: Context, deadline: float | None = None) -> Generator[Snapshot, None, None]:
    """The first that git has had its say in, and then each until the deadline."""
    queue: SimpleQueue[Snapshot] = SimpleQueue()
    monitor = Monitor(context.workspace, context.clock)
    monitor.start(queue.put)
    try:
        yield next(snapshot for snapshot in iter(queue.get, None) if not snapshot.provisional)
        while deadline is None or time.monotonic() < deadline:
            with suppress(Empty):
                yield queue.get(
                    timeout=1 if deadline is None else min(1, max(0, deadline - time.monotonic()))
                )
    finally:
        monitor.stop()


def _nobody_reads() -> bool:
    """A quiet run prints nothing, and so would never find out that its pipe has closed."""
    poll = select.poll()
    poll.register(sys.stdout, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))
