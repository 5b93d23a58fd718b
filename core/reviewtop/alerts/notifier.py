"""Sends an alert beyond the terminal: to the user's command, and to the desktop."""

import html
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

from reviewtop.alerts.changes import Change
from reviewtop.io import background
from reviewtop.io.files import decode
from reviewtop.model.errors import ReviewtopError, UsageError
from reviewtop.model.text import one_line

COMMAND_TIMEOUT_SECONDS = 30.0
_PATIENCE_SECONDS = 1.0  # at exit


class Notifier:
    """Runs the user's command and the desktop notification, neither of which can stall the caller."""

    def __init__(self, command: str | None = None, desktop: bool = False) -> None:
        if desktop and not find_spec("desktop_notifier"):
            raise UsageError("--desktop needs the extra: install reviewtop from its clone as '.[desktop]'.")
        self._command = command
        self._desktop = desktop
        self._running: set[subprocess.Popen[bytes]] = set()
        self._unfinished: set[threading.Event] = set()

    def send(self, change: Change, report: Callable[[str], object]) -> None:
        """`report` is called, on another thread, with anything that goes wrong."""

        def in_background(what: str, job: Callable[[], None]) -> None:
            ended = threading.Event()
            self._unfinished.add(ended)

            def finished(outcome: Future[None]) -> None:
                if error := outcome.exception():
                    said = (
                        str(error)
                        if isinstance(error, ReviewtopError)
                        else f"failed: {str(error) or repr(error)}."
                    )
                    report(one_line(f"{what} {said}", 400))
                self._unfinished.discard(ended)
                ended.set()

            background.start(what, job).add_done_callback(finished)

        if self._command:
            in_background("The --on-change command", partial(self._run_command, self._command, change))
        if self._desktop:
            in_background("The desktop notification", partial(_notify_desktop, change))

    def close(self, patience_seconds: float = _PATIENCE_SECONDS) -> None:
        """A command that does not end soon is stopped, and reported as failed before this returns."""
        self._wait(patience_seconds)
        if running := list(self._running):
            for process in running:
                _kill(process)
            self._wait(_PATIENCE_SECONDS)

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for ended in list(self._unfinished):
            ended.wait(max(0, deadline - time.monotonic()))

    def _run_command(self, command: str, change: Change) -> None:
        # The shell sees only the user's own command. A grandchild could hold a pipe open, but not a file.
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
                process.communicate(json.dumps(change.as_json()).encode() + b"\n", COMMAND_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                _kill(process)
                raise ReviewtopError(f"hung for {COMMAND_TIMEOUT_SECONDS:g}s and was stopped.") from None
            finally:
                self._running.discard(process)
            if process.returncode:
                errors.seek(0)
                raise ReviewtopError(
                    f"exited with {process.returncode}: {decode(errors.read(1000)) or 'no message'}"
                )


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _notify_desktop(change: Change) -> None:
    import asyncio  # both are slow to import

    from desktop_notifier import DesktopNotifier

    async def notify() -> None:
        notifier, shown = DesktopNotifier(app_name="reviewtop"), list[bool]()
        body = change.run.conclusion.headline
        # Linux notification servers render markup in the body.
        body = html.escape(body, quote=False) if os.uname().sysname == "Linux" else body
        await notifier.send(change.title, body, on_dispatched=lambda: shown.append(True))
        if not shown:
            raise OSError("no notification service answered")

    asyncio.run(asyncio.wait_for(notify(), 10))
