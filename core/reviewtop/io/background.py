"""Starts every thread that reviewtop has, so that none can fail unnoticed or keep it from quitting."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Severity

RETRY_SECONDS = 1.0

Result = TypeVar("Result")


def start(name: str, job: Callable[[], Result]) -> Future[Result]:
    """Do `job` once. Unlike an executor's thread, this one is not waited for at exit."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


class Loop:
    """Repeats `step`, which returns the seconds to wait, or None to wait until woken. A step that raises
    is tried again, and `problem` says so meanwhile."""

    def __init__(self, activity: str, step: Callable[[], float | None]) -> None:
        self.problem: Finding | None = None
        self.woken = threading.Event()
        self.stopped = False
        self._activity, self._step = activity, step
        self._ended: Future[None] | None = None

    def start(self) -> None:
        self._ended = start(self._activity, self._run)

    def stop(self, patience_seconds: float = 2) -> None:
        self.stopped = True
        self.woken.set()
        if self._ended:
            with suppress(TimeoutError):
                self._ended.result(patience_seconds)

    def _run(self) -> None:
        while not self.stopped:
            try:
                pause, self.problem = self._step(), None
            except Exception as error:
                message = f"{self._activity} failed: {one_line(repr(error))}."
                self.problem = Finding(
                    "monitor_error", Severity.ERROR, message, "It is tried again every second."
                )
                pause = RETRY_SECONDS
            self.woken.wait(pause)
            self.woken.clear()
