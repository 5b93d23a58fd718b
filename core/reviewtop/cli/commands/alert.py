"""`test-alert`: sends one made-up alert by every way that a real one would take."""

from pathlib import Path

from reviewtop.alerts.changes import Change, terminal_alert
from reviewtop.alerts.notifier import COMMAND_TIMEOUT_SECONDS, Notifier
from reviewtop.cli.context import Context, require_posix, with_context
from reviewtop.cli.options import ALERTS, command
from reviewtop.cli.output import signal_terminal, warn
from reviewtop.model.summary import RunSummary
from reviewtop.model.verdict import Attention, Conclusion

_TEST = Conclusion(Attention.NEEDS_YOU, "test", "This is a test of reviewtop's alerts")


@command("test-alert", "send a made-up alert, to check that a real one would reach you")
@ALERTS
@with_context
def alert(context: Context) -> int:
    require_posix("test-alert")
    settings, here = context.settings, Path.cwd()
    run = RunSummary(id="test", kind="spec", name="test", project=here, path=here, conclusion=_TEST)
    change, failures = Change(context.clock(), run, Attention.WORKING, alerts=True), list[str]()
    notifier = Notifier(settings.on_change, settings.desktop)
    notifier.send(change, failures.append)
    ways = {
        "this terminal": signal_terminal(terminal_alert(change)),
        "your on-change command": settings.on_change,
        "the desktop": settings.desktop,
    }
    notifier.close(COMMAND_TIMEOUT_SECONDS + 1)
    if not any(ways.values()):
        failures.append("There is no terminal, on-change command or desktop notification to send it to.")
    warn(failures)
    if not failures:
        print(f"Sent to {' and '.join(way for way, used in ways.items() if used)}.")
    return int(bool(failures))
