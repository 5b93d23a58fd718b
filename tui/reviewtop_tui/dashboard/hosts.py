"""What the keys do on a run that is on another machine."""

from typing import Any

from textual.app import App, SuspendNotSupported

from reviewtop.model.errors import ReviewtopError
from reviewtop.model.summary import HOST, RunSummary
from reviewtop.model.times import is_pretend, iso
from reviewtop_tui.session import Session

# These need the run's files, which only its host has.
_ONLY_THERE = (
    *("why", "decisions", "edit", "dispute", "audit", "replay"),
    *("signal", "reopen", "go_to_agent", "bootstrap", "gate", "apply_gate"),
)


def is_in_sight(run: RunSummary) -> bool:
    return bool(run.host) and run.kind != HOST and not run.is_cut_off


def remote_refusal(run: RunSummary, action: str) -> str:
    if action == "acknowledge" and run.is_unjudged:
        return f"{run.host} has not answered yet."
    if action not in _ONLY_THERE:
        return ""
    if is_in_sight(run):
        return f"This run is on {run.host}. Enter opens it there, where that key works."
    return "" if action == "why" else f"That needs {run.host}, which cannot be seen."


def open_on_its_host(app: App[Any], session: Session, run: RunSummary) -> None:
    from reviewtop.hosts.visit import visit  # most people have no hosts

    hosts, problem, goes_on = session.monitor.workspace.hosts, "", True
    assert hosts
    keys = session.monitor.workspace.settings.keys
    options = {
        "--run": hosts.id_there(run.id),
        "--now": iso(session.clock()) if is_pretend(session.clock) else None,
        "--stale-minutes": hosts.manner.stale_minutes,
        "--harness": hosts.manner.harness,
    }
    words = [f"{name}={value}" for name, value in options.items() if value]
    words += ["--read-only"] if session.read_only else []
    try:
        with app.suspend(), session.alerts_set_aside() as aside:
            # Caught in here, since Textual does not resume after an exception.
            try:
                goes_on = visit(hosts.host_of(run), words, app.theme, keys, aside)
            except (ReviewtopError, OSError) as error:
                problem = str(error)
    except SuspendNotSupported:
        problem = "This terminal cannot be handed over."
    if problem:
        app.notify(problem, severity="error", markup=False, timeout=10)
    if not goes_on:
        app.exit()
