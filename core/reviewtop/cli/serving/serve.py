"""Takes the caller's one order, and carries it out."""

import sys
from typing import TYPE_CHECKING

from reviewtop.hosts.caller import Caller
from reviewtop.hosts.messages import Do, Failed, List, Show
from reviewtop.model.errors import ReviewtopError, UsageError

if TYPE_CHECKING:
    from reviewtop.cli.main import Screens


def serve(screens: "Screens | None") -> int:
    if sys.stdin and sys.stdin.isatty():
        raise UsageError("--serve is for another reviewtop, and its link must not be a terminal.")
    caller = Caller()
    try:
        match caller.order():
            case List() as order:
                from reviewtop.cli.serving.listing import list_runs

                list_runs(caller, order)
            case Do() as order:
                from reviewtop.cli.serving.command import carry_out

                carry_out(caller, order)
            case Show() as order:
                from reviewtop.cli.serving.terminal import show

                show(caller, order, screens)
    except Exception as error:
        caller.send(Failed(str(error) if isinstance(error, ReviewtopError) else repr(error)))
        return 2
    return 0
