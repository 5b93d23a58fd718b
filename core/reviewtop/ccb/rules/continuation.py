"""What the protocol has the coder do after each verdict."""

from msgspec import Struct

from reviewtop.ccb.model import HopVerdict, Terminal
from reviewtop.model.text import plural

TERMINAL_AFTER = {
    HopVerdict.PASS: Terminal.DONE,
    HopVerdict.BLOCKED: Terminal.BLOCKED,
    HopVerdict.NON_CONVERGED: Terminal.NEEDS_REWORK,
}


class Continuation(Struct, frozen=True):
    """`terminal` is the status to end with, or None if the chain goes on."""

    terminal: Terminal | None
    instruction: str


def over_limit(hop: int, max_rework_rounds: int | None) -> bool:
    """The first hop is the review itself, and each later one is a round of rework."""
    return max_rework_rounds is not None and hop > max_rework_rounds + 1


def continuation(verdict: HopVerdict, hop: int, max_rework_rounds: int | None) -> Continuation:
    if verdict is HopVerdict.PASS:
        return Continuation(Terminal.DONE, "Change nothing more and reply `status: done`.")
    if verdict in TERMINAL_AFTER:
        return Continuation(TERMINAL_AFTER[verdict], f"Stop and reply `status: {TERMINAL_AFTER[verdict]}`.")
    if verdict is not HopVerdict.REWORK_REQUIRED:
        return Continuation(Terminal.BLOCKED, "This is not a pass: stop and reply `status: blocked`.")
    if max_rework_rounds is not None and over_limit(hop + 1, max_rework_rounds):
        limit = plural(max_rework_rounds, "rework round")
        return Continuation(
            Terminal.NEEDS_REWORK, f"The limit of {limit} is used up: stop and reply `status: needs_rework`."
        )
    return Continuation(
        None, "Repair what was asked, verify it, and ask the same reviewer again with --chain."
    )
