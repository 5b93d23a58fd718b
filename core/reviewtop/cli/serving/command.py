"""Runs a command for the caller, whose terminal gets what it prints and answers what it asks."""

import io
import sys

from reviewtop.cli.context import Served
from reviewtop.cli.main import main
from reviewtop.hosts.caller import Caller
from reviewtop.hosts.messages import Asked, Do, Ended, Printed, Typed

_PIECE = 100_000  # characters, so that no line is over the limit


class _Output(io.TextIOBase):
    def __init__(self, caller: Caller, is_error: bool) -> None:
        self._caller, self._is_error = caller, is_error

    def write(self, text: str) -> int:
        pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
        self._caller.send(*(Printed(piece, self._is_error) for piece in pieces))
        return len(text)


class _Answers:
    def __init__(self, caller: Caller, can_ask: bool) -> None:
        self._caller, self._can_ask = caller, can_ask

    def isatty(self) -> bool:
        return self._can_ask

    def readline(self) -> str:
        self._caller.send(Asked())
        answer = self._caller.inbox.get()
        return answer.data.decode(errors="replace") if isinstance(answer, Typed) else ""


def carry_out(caller: Caller, order: Do) -> None:
    caller.keep_in_touch()
    streams = sys.stdin, sys.stdout, sys.stderr
    sys.stdin = _Answers(caller, order.can_ask)
    sys.stdout, sys.stderr = _Output(caller, is_error=False), _Output(caller, is_error=True)
    try:
        path = ("--", order.path) if order.path else ()
        caller.send(Ended(main([*order.words, *path], served=Served(order.host))))
    finally:
        sys.stdin, sys.stdout, sys.stderr = streams
