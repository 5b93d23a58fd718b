"""Gives keys to the app one at a time.

Textual sends each key to the widget that has the focus when it arrives. Keys that arrive together would
all go to a view that the first of them closes, or miss the input that it opens.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode

_PATIENCE_SECONDS = 1.0  # for a widget that is removed before it answers, or a run that is slow to open
# A key travels up to the app, and what it sets off there, such as a closed view's callback, goes round again.
_PASSES = 3


class TypeAhead:
    def __init__(self, app: App[Any], ready: asyncio.Event) -> None:
        """The next key also waits for `ready`."""
        self._app, self._ready = app, ready
        self._keys: deque[events.Key] = deque()

    def holds_back(self, key: events.Key) -> bool:
        """If so, the key is posted to the app again when its turn comes."""
        if key.is_forwarded or (self._keys and key is self._keys[0]):
            return False
        self._keys.append(key)
        if len(self._keys) == 1:
            self._app.run_worker(self._deliver())
        return len(self._keys) > 1

    async def _deliver(self) -> None:
        while self._keys:
            for _ in range(_PASSES):
                for node in (self._app.focused or self._app.screen).ancestors_with_self:
                    await _caught_up(node)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ready.wait(), _PATIENCE_SECONDS)
            self._keys.popleft()
            if self._keys:
                self._app.post_message(self._keys[0])
                await _caught_up(self._app)


async def _caught_up(node: DOMNode) -> None:
    done = asyncio.get_running_loop().create_future()
    if node.call_later(done.set_result, None):
        await asyncio.wait([done], timeout=_PATIENCE_SECONDS)
