"""Keeps reading, git and locks off the UI thread, in Textual's workers."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from textual.dom import DOMNode
from textual.worker import Worker

from reviewtop.io.background import start
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.text import one_line

Result = TypeVar("Result")


async def in_thread(work: Callable[[], Result]) -> Result:
    # Not a thread worker, for which quitting would wait, and so for a slow git or a held lock.
    def run() -> Result:
        try:
            return work()
        except StopIteration as error:  # asyncio cannot pass one on, and would wait for ever
            raise RuntimeError(repr(error)) from error

    return await asyncio.wrap_future(start("Dashboard work", run))


def in_background(
    node: DOMNode,
    work: Callable[[], Result],
    then: Callable[[Result], object],
    instead_of: str = "",
    otherwise: Callable[[str], object] = lambda why: None,
) -> None:
    """Run `work` on a thread, and `then` back on the UI's. A failure becomes a notification, and goes to
    `otherwise`. Any earlier work of the node's under the name `instead_of` is dropped."""

    async def run() -> None:
        try:
            result = await in_thread(work)
        except Exception as error:
            said = (
                str(error) if isinstance(error, ReviewtopError) else f"That failed: {one_line(repr(error))}"
            )
            node.app.notify(said, severity="error", markup=False, timeout=10)
            otherwise(said)
        else:
            if node.is_attached and node.app.is_running:
                then(result)

    _: Worker[None] = node.run_worker(run, group=instead_of or "default", exclusive=bool(instead_of))
