"""A text before and after, as in a patch, with the words that differ picked out."""

from difflib import SequenceMatcher

from reviewtop.model.word_diff import Piece, word_diff
from reviewtop_tui.widgets.cells import Cells, Page
from reviewtop_tui.widgets.style import BAD, GOOD, muted, text

_SIDES = {"removed": ("- ", BAD, "$error"), "added": ("+ ", GOOD, "$success")}


def rewording(before: str, after: str) -> Page:
    old, new = before.splitlines(), after.splitlines()
    page = []
    for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if change == "equal":
            page.append(Cells("  ", muted("\n".join(old[a:b]))))
        else:
            was, now = "\n".join(old[a:b]), "\n".join(new[c:d])
            # What is kept is spelled as in the second text, so each side takes that place in turn.
            page += [_side("removed", word_diff(now, was))] if was else []
            page += [_side("added", word_diff(was, now))] if now else []
    return page


def _side(fate: str, pieces: list[Piece]) -> Cells:
    sign, style, tint = _SIDES[fate]
    parts = []
    for piece in (piece for piece in pieces if piece.fate != "removed"):
        words = piece.text.rstrip()
        parts += [
            (words, f"{style} on {tint} 14%" if piece.fate == "added" else ""),
            (piece.text[len(words) :], ""),
        ]
    return Cells((sign, f"bold {style}"), text(*parts))
