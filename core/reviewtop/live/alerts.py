"""Notices each change in a run, and tells the operator once when it needs them or is done."""

import json
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from reviewtop.io.files import decode
from reviewtop.live.snapshot import Run, Snapshot, signature
from reviewtop.model.errors import UsageError
from reviewtop.model.text import one_line
from reviewtop.model.times import iso
from reviewtop.model.verdict import Attention
from reviewtop.spec.rules.assess import SpecRun

COMMAND_TIMEOUT_SECONDS = 30.0


class Change(Struct, frozen=True):
    time: datetime
    run: Run
    previous: Attention | None  # None when the run is first seen
    alerts: bool

    @property
    def title(self) -> str:
        return f"{self.run.name}: {self.run.verdict.attention.label}"

    def as_json(self) -> dict[str, object]:
        run, verdict = self.run, self.run.verdict
        return {
            "schema": 1,
            "time": iso(self.time),
            "kind": "spec" if isinstance(run, SpecRun) else "chain",
            "name": run.name,
            "id": run.id,
            "path": str(run.path),
            "attention": verdict.attention.value,
            "previous": self.previous and self.previous.value,
            "cause": verdict.cause,
            "headline": verdict.headline,
            "next_step": verdict.next_step,
            "alert": self.alerts,
        }


class ChangeDetector:
    def __init__(self) -> None:
        self._runs: tuple[Run, ...] | None = None
        # Kept for runs that vanish or turn unreadable, so that their return is no news.
        self._known: dict[str, tuple[str, Attention, Attention | None]] = {}

    def changes(self, snapshot: Snapshot) -> list[Change]:
        if snapshot.runs is self._runs:
            return []
        at_start, unchanged = self._runs is None, set(map(id, self._runs or ()))
        changes = []
        for run in (run for run in snapshot.runs if id(run) not in unchanged):
            attention, state = run.verdict.attention, signature(run)
            if isinstance(run, SpecRun):
                state += f" {run.files.tasks.done}"
            before, previous, last_readable = self._known.get(run.id, ("", None, None))
            if state != before:
                news = attention is Attention.NEEDS_YOU or (
                    attention is Attention.DONE and previous is not None
                )
                changes.append(
                    Change(snapshot.now, run, previous, news and attention != last_readable and not at_start)
                )
                self._known[run.id] = (
                    state,
                    attention,
                    last_readable if attention is Attention.UNKNOWN else attention,
                )
        self._runs = snapshot.runs
        return changes


def terminal_alert(change: Change) -> str:
    """The bell, and a notification in the dialect of this terminal."""
    title = one_line(f"reviewtop {change.title}").replace(";", ",")
    body = one_line(change.run.verdict.headline).replace(";", ",")
    if "KITTY_WINDOW_ID" in os.environ:
        sequence = f"\x1b]99;;{title}. {body}\x1b\\"
    elif "iTerm" in os.environ.get("TERM_PROGRAM", "") + os.environ.get("LC_TERMINAL", ""):
        sequence = f"\x1b]9;{title}. {body}\a"
    else:
        sequence = f"\x1b]777;notify;{title};{body}\a"
    if "TMUX" in os.environ:
        sequence = "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return "\a" + sequence


def window_title(snapshot: Snapshot) -> str:
    tally = snapshot.tally()
    worst = next(iter(tally), None)
    return "\x1b]2;reviewtop" + (f": {tally[worst]} {worst.label.lower()}" if worst else "") + "\a"


class Notifier:
    """Runs the user's command and the desktop notification, neither of which can stall the caller."""

    def __init__(self, command: str | None = None, desktop: bool = False) -> None:
        if desktop:
            from importlib.util import find_spec

            if not find_spec("desktop_notifier"):
                raise UsageError(
                    "--desktop needs the extra: install reviewtop from its clone as '.[desktop]'."
                )
        self._command = command
        self._desktop = desktop
        self._running: set[subprocess.Popen[bytes]] = set()

    def send(self, change: Change, report: Callable[[str], None]) -> None:
        """`report` is called, on another thread, with anything that goes wrong."""
        if self._command:
            threading.Thread(
                target=self._run_command, args=(self._command, change, report), daemon=True
            ).start()
        if self._desktop:
            threading.Thread(target=_notify_desktop, args=(change, report), daemon=True).start()

    def close(self) -> None:
        for process in list(self._running):
            try:
                process.wait(1)
            except subprocess.TimeoutExpired:
                _kill(process)

    def _run_command(self, command: str, change: Change, report: Callable[[str], None]) -> None:
        # The shell sees only the user's own command. A grandchild could hold a pipe open, but not a file.
        try:
            with (
                tempfile.TemporaryFile() as errors,
                subprocess.Popen(
                    command,
                    shell=True,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    start_new_session=True,
                ) as process,
            ):
                self._running.add(process)
                try:
                    process.communicate(
                        json.dumps(change.as_json()).encode() + b"\n", COMMAND_TIMEOUT_SECONDS
                    )
                except subprocess.TimeoutExpired:
                    _kill(process)
                    report(f"The --on-change command hung for {COMMAND_TIMEOUT_SECONDS:g}s and was stopped.")
                    return
                finally:
                    self._running.discard(process)
                if process.returncode:
                    errors.seek(0)
                    said = one_line(decode(errors.read(1000)))
                    report(
                        f"The --on-change command exited with {process.returncode}: {said or 'no message'}"
                    )
        except OSError as error:
            report(f"The --on-change command could not be run: {error.strerror}.")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _notify_desktop(change: Change, report: Callable[[str], None]) -> None:
    import asyncio
    import html

    from desktop_notifier import DesktopNotifier

    async def notify() -> None:
        notifier, shown = DesktopNotifier(app_name="reviewtop"), list[bool]()
        body = change.run.verdict.headline
        # Linux notification servers render markup in the body.
        body = html.escape(body, quote=False) if os.uname().sysname == "Linux" else body
        await notifier.send(change.title, body, on_dispatched=lambda: shown.append(True))
        if not shown:
            raise OSError("no notification service answered")

    try:
        asyncio.run(asyncio.wait_for(notify(), 10))
    except Exception as error:
        report(f"The desktop notification failed: {one_line(str(error) or repr(error))}.")
