"""The dashboard's ties to the core: the monitor, the operator, alerts and remembered marks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from reviewtop.actions.plan import Operator
from reviewtop.alerts.announcer import Announcer
from reviewtop.alerts.changes import Change, terminal_alert
from reviewtop.alerts.notifier import Notifier
from reviewtop.journal.store import Journal
from reviewtop.model.times import Clock, is_pretend, parse_time
from reviewtop.watch.beats import Beater
from reviewtop.watch.monitor import Monitor
from reviewtop.watch.snapshot import Snapshot
from reviewtop.watch.workspace import Workspace
from reviewtop_tui.keymap import Keymap

_AWAY_AFTER = timedelta(minutes=15)


class Session:
    def __init__(
        self,
        workspace: Workspace,
        clock: Clock,
        read_only: bool = False,
        notifier: Notifier | None = None,
        demo_speed: int | None = None,
        first_run: str | None = None,
        beat: bool = False,
        visited_as: str = "",
    ) -> None:
        self.visited_as = visited_as  # this machine's name to a visitor, whose own dashboard alerts
        self._set_aside: list[Change] | None = None
        if beat and workspace.hosts:
            workspace.hosts.beat()
        self.clock = clock
        self.read_only = read_only
        self.demo_speed = demo_speed
        self.first_run = first_run
        self.beat = beat
        self.started = False
        self.keymap = Keymap(workspace.settings.keys)
        self.draft = ""  # the words of a form that was refused, for the next one
        workspace.advises_by_keys, workspace.remapped_keys = True, self.keymap.remapped
        self.monitor = Monitor(workspace, clock, 0.2 if demo_speed else 1.0)
        self.operator = Operator(Journal(workspace.journal.path.parent), clock, read_only)
        self._notifier = notifier or Notifier()
        self.marks = workspace.marks
        self.away_since = max(
            filter(None, map(parse_time, self.marks.named("looked").values())), default=None
        )
        self._present_at = clock()

    def start(
        self,
        publish: Callable[[Snapshot], object],
        alert: Callable[[Change], object],
        report: Callable[[str], object],
    ) -> None:
        """All three are called on other threads."""
        is_real = not (is_pretend(self.clock) or self.demo_speed)
        state_folder = self.monitor.workspace.journal.path.parent if is_real else None
        announcer, beater = Announcer(self._notifier, report, state_folder), Beater(self.operator, report)
        # The first frame waits for the monitor's thread, since announcing it may wait for the journal.
        unannounced = [self.monitor.latest] if self.monitor.latest else []

        def on_snapshot(snapshot: Snapshot) -> None:
            publish(snapshot)
            if self.beat:
                beater.consider(snapshot)
            unannounced.append(snapshot)
            while unannounced:
                oldest = unannounced.pop(0)
                for change in () if self.visited_as else announcer.announce(oldest):
                    if change.alerts:
                        aside = self._set_aside
                        (alert if aside is None else aside.append)(change)

        self.started = True
        self.monitor.start(on_snapshot)

    @contextmanager
    def alerts_set_aside(self) -> Iterator[Callable[[], str]]:
        """While another dashboard has the terminal. What it yields gives the next alert to ring there."""
        waiting = self._set_aside = []
        try:
            yield lambda: terminal_alert(waiting.pop(0)) if waiting else ""
        finally:
            self._set_aside = None

    def stop(self) -> None:
        self.monitor.stop()
        self._notifier.close()

    def note_presence(self) -> None:
        """A dashboard that was left open overnight was last looked at when a key was last pressed."""
        before, self._present_at = self._present_at, self.clock()
        if self._present_at - before > _AWAY_AFTER:
            self.away_since = before

    def keep_open(self, run_id: str | None) -> None:
        """So that it comes whole with each snapshot, even if it is at rest."""
        self.monitor.workspace.wanted = run_id
        self.monitor.hint(set())

    def remember_looking(self, run_id: str, now: datetime) -> None:
        if not is_pretend(self.clock):
            self.marks.set(run_id, "looked", now.isoformat())
