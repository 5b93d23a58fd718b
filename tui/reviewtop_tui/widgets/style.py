"""The dashboard's small vocabulary of colours, marks and shapes. A colour only ever repeats a word."""

import re
from collections.abc import Iterable, Sequence

from textual.content import Content

from reviewtop.model.verdict import Attention, Severity
from reviewtop_tui.keys import Key

GOOD, WARN, BAD, ACCENT = "$text-success", "$text-warning", "$text-error", "$text-primary"
CODE = "$text-secondary"
MUTED, FAINT = "$foreground 60%", "$foreground 22%"
KEY = f"bold {ACCENT}"
DOUBT = "? "
FIELD_WIDTH = 9

Part = str | Content | tuple[str, str]

_ATTENTION = {
    Attention.NEEDS_YOU: ("■", BAD),
    Attention.AT_RISK: ("▲", WARN),
    Attention.WORKING: ("●", GOOD),
    Attention.IDLE: ("○", MUTED),
    Attention.DONE: ("✓", MUTED),
    Attention.UNKNOWN: ("?", WARN),
}
SEVERITY = {Severity.ERROR: BAD, Severity.WARNING: WARN, Severity.NOTE: MUTED}
ANSWER_COLOURS = {True: GOOD, False: BAD, None: MUTED}
_WORDS = {
    GOOD: "PASS pass done FRESH RESOLVED running clear working checked",
    WARN: "WARNING PENDING CLOSED rework_required counted at_risk silent INTENT-FAIL unchecked no_verdict",
    BAD: "FAIL HOLD URGENT DEADLOCK STALE escalated needs_you "
    "blocked non_converged needs_rework malformed stopped",
    ACCENT: "deferred",
}
_COLOUR_OF = {word: colour for colour, words in _WORDS.items() for word in words.split()}
_NAMED_KEY = re.compile(r"(?<=\(press )(\S{1,10}?)(?=\))")
_TRACK = "on $panel"
_EIGHTHS = " ▏▎▍▌▋▊▉"


text = Content.assemble


def stack(lines: Iterable[Part]) -> Content:
    return Content("\n").join(text(line) for line in lines)


def muted(words: str) -> Content:
    return Content.styled(words, MUTED)


def colour(word: str) -> str:
    return _COLOUR_OF.get(word, "")


def coloured(word: str) -> Content:
    return text((word.replace("_", " "), colour(word)))


def attention_colour(attention: Attention) -> str:
    return _ATTENTION[attention][1]


def badge(attention: Attention) -> Content:
    mark, style = _ATTENTION[attention]
    return Content.styled(f"{mark} {attention.label}", f"bold {style}" if style in (BAD, WARN) else style)


def field(name: str, *value: Part) -> Content:
    return text((f"{name:<{FIELD_WIDTH}}", MUTED), *value)


def column(part: Part, width: int) -> Content:
    return text(part).truncate(max(0, width), ellipsis=True, pad=True)


def spread(left: Content, right: Content, width: int) -> Content:
    """`right` at the far end, unless that would leave `left` too little."""
    room = width - right.cell_length - 2
    return (
        text(column(left, room), "  ", right) if right.plain and room >= min(left.cell_length, 24) else left
    )


def divider(title: Part, width: int) -> Content:
    """A heading within a list, which no row above it could be taken to own."""
    start = text(("── ", FAINT), title, " ")
    return text(start, ("─" * (width - start.cell_length), FAINT))


def bar(share: float, width: int, style: str) -> Content:
    filled = round(max(0.0, min(share, 1.0)) * width)
    filled = max(min(filled, width - (share < 1)), share > 0)
    return text(("━" * filled, style), ("─" * (width - filled), FAINT))


def gauge(share: float, width: int, bands: Sequence[tuple[float, str]], limits: Sequence[int]) -> Content:
    """A bar that fills by eighths of a cell, through coloured bands, past a mark at each of `limits`."""
    eighths = int(max(0.0, min(share, 1.0)) * width * 8)
    parts: list[Part] = []
    for cell in range(width):
        style = next(style for end, style in bands if (cell + 0.5) / width <= end)
        filled = min(8, eighths - cell * 8)
        if cell in limits:
            parts.append(("┃", f"$foreground {_TRACK}"))
        parts.append(("█" if filled == 8 else _EIGHTHS[max(0, filled)], f"{style} {_TRACK}"))
    return text(*parts)


def pips(used: int, limit: int, style: str = WARN) -> Content:
    return text(("● " * min(used, 9), style), ("○ " * min(limit - used, 9), MUTED))


def key_hints(keys: Sequence[Key], width: int) -> Content:
    """As many as fit, in the order given."""
    shown: list[Key] = []
    for key in sorted((key for key in keys if key.rank), key=lambda key: key.rank):
        if (room := width - len(key.shown) - len(key.label) - 3) >= -2:
            shown.append(key)
            width = room
    return Content("  ").join(text((key.shown, KEY), f" {key.label}") for key in keys if key in shown)


def named_keys(sentence: str) -> list[str]:
    return _NAMED_KEY.findall(sentence)


def advice(sentence: str, style: str = "") -> Content:
    """One of our own sentences, in which the keys stand out as they do in the footer."""
    parts = _NAMED_KEY.split(sentence)
    return text(*((part, KEY if n % 2 else style) for n, part in enumerate(parts)))
