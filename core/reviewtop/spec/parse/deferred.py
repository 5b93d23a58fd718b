"""A parse that waits until it is needed. Most runs are finished, and nobody opens their chat."""

import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

# Past this, parsing again would be felt, so it is done once and kept.
_LARGE = 512 * 1024


class Deferred(Generic[Value]):
    def __init__(self, parse: Callable[[str, str], Value], text: str, file: str) -> None:
        self._parse, self._file = parse, file
        self._kept = parse(text, file) if len(text) > _LARGE else None
        self._packed = zlib.compress(text.encode(), 1) if self._kept is None else b""

    @property
    def value(self) -> Value:
        found: Value = _recent(self) if self._kept is None else self._kept
        return found

    def unpack(self) -> Value:
        return self._parse(zlib.decompress(self._packed).decode(), self._file)


@lru_cache(maxsize=8)
def _recent(deferred: Deferred[Any]) -> Any:
    return deferred.unpack()
