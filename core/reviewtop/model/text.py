"""Makes agent text safe to show, and short enough to read."""

import re
from collections.abc import Sequence

# C0 and C1 controls but tab and newline, bidi overrides, and the surrogates of undecodable file names.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace everything that a terminal would obey rather than print. Line numbers are kept."""
    if text.isprintable():
        return text
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    """Clean text on a single line of at most `width` characters."""
    line = clean(" ".join(text[: width * 4].split()))
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def some(names: list[str], most: int = 5) -> str:
    """The first few names, and how many were left out."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def capitalised(sentence: str) -> str:
    """Unlike `str.capitalize`, it leaves the rest as it is."""
    return sentence[:1].upper() + sentence[1:]


def sentence(text: str) -> str:
    """With a full stop, unless it ends, or its last quotation does, with one already."""
    return text if text.rstrip("”").endswith((".", "…", "?", "!")) else f"{text}."


def how_often(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def nearest(written: str, names: Sequence[str]) -> list[str]:
    """What a person who mistyped one of `names`, or typed part of one, may have meant."""
    from difflib import get_close_matches

    containing = [name for name in names if written and written in name]
    return list(dict.fromkeys((*containing, *get_close_matches(written, names))))
