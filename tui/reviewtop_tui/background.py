"""Keeps reading, git and locks off the UI thread."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from textual.dom import DOMNode

from reviewtop.model.errors import ReviewtopError
from reviewtop.model.text import one_line

Result = TypeVar("Result")


def in_background(node: DOMNode, work: Callable[[], Result], then: Callable[[Result], object]) -> None:
    """Run `work` on a thread, and `then` back on `node`. A failure becomes a notification.

    These are not Textual's workers, for which quitting would wait, and so for a slow git or a held lock."""
    app = node.app

    def run() -> None:
        try:
            result = work()
        except Exception as error:
            message = (
                str(error) if isinstance(error, ReviewtopError) else f"That failed: {one_line(repr(error))}"
            )
            deliver(app, partial(app.notify, message, severity="error", markup=False, timeout=10))
        else:
            deliver(node, partial(then, result))

    threading.Thread(target=run, name="background", daemon=True).start()


def deliver(node: DOMNode, callback: Callable[[], object]) -> None:
    """From any thread, and without waiting. Once the app has gone, nothing happens."""

    def call() -> None:
        callback()  # its result is dropped, or Textual would await a pushed screen

    with suppress(RuntimeError):
        node.call_later(call)
