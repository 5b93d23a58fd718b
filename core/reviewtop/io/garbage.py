"""When Python searches for garbage cycles. Nearly all that is made at the start lasts to the end, and
searching it again and again made the start a fifth slower."""

import gc

_AT_THE_START, _LATER = 500_000, 2000  # allocations between searches


def put_off() -> None:
    gc.set_threshold(_AT_THE_START)


def resume() -> None:
    """Once the start is over, or the whole command is. What is here by then is spared every search."""
    if gc.get_threshold()[0] == _AT_THE_START:
        gc.freeze()
        gc.set_threshold(_LATER)
