"""The dashboard's ties to the core: the monitor, the operator, alerts and remembered marks."""

from collections.abc import Callable
from contextlib import suppress

from reviewtop.actions.plan import Operator
from reviewtop.journal import marks
from reviewtop.journal.marks import MarkName
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.live.alerts import Change, ChangeDetector, Notifier
from reviewtop.live.monitor import Monitor
from reviewtop.live.snapshot import Snapshot
from reviewtop.live.workspace import Workspace
from reviewtop.model.times import Clock


class Session:
    def __init__(
        self,
        workspace: Workspace,
        clock: Clock,
        read_only: bool = False,
        notifier: Notifier | None = None,
        demo_speed: int | None = None,
        first_run: str | None = None,
    ) -> None:
        self.clock = clock
        self.read_only = read_only
        self.demo_speed = demo_speed
        self.first_run = first_run
        self.monitor = Monitor(workspace, clock, 0.2 if demo_speed else 1.0)
        self.journal = Journal(workspace.journal.path.parent)
        self.operator = Operator(Journal(workspace.journal.path.parent), clock, workspace.policy, read_only)
        self._notifier = notifier or Notifier()
        self._marks: dict[tuple[str, str], str] = {}
        with suppress(JournalError):
            self._marks = marks.read(workspace.journal)

    def start(
        self,
        publish: Callable[[Snapshot], None],
        alert: Callable[[Change], None],
        report: Callable[[str], None],
    ) -> None:
        """All three are called on other threads."""
        detector = ChangeDetector()
        if first_frame := self.monitor.latest:
            detector.changes(first_frame)

        def on_snapshot(snapshot: Snapshot) -> None:
            publish(snapshot)
            for change in detector.changes(snapshot):
                if change.alerts:
                    alert(change)
                    self._notifier.send(change, report)

        self.monitor.start(on_snapshot)

    def stop(self) -> None:
        self.monitor.stop()
        self._notifier.close()

    def mark(self, run_id: str, name: MarkName) -> str | None:
        return self._marks.get((key(run_id), name))

    def set_mark(self, run_id: str, name: MarkName, value: str) -> None:
        if self.mark(run_id, name) != value:
            self._marks[key(run_id), name] = value
            self.monitor.recorder.add(lambda: marks.write(self.monitor.recorder.journal, run_id, name, value))
