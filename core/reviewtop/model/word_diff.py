"""How one wording became another, word by word."""

import re
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_WORD = re.compile(r"\S+\s*")
_MOST_WORDS = 600  # the comparison is quadratic


class Piece(NamedTuple):
    fate: Literal["kept", "removed", "added"]
    text: str  # with the white space that follows it


def word_diff(before: str, after: str) -> list[Piece]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    bare = [[word.strip().rstrip(",.;:") for word in words] for words in (old, new)]
    if before.split() == after.split():
        return [Piece("kept", after)]
    blocks = [(0, 0, 0)]
    if len(old) + len(new) <= 2 * _MOST_WORDS:
        matches = SequenceMatcher(None, bare[0], bare[1], autojunk=False).get_matching_blocks()[:-1]
        # A short word that happens to be shared would only chop the change into pieces.
        blocks += [(a, b, n) for a, b, n in matches if n > 1 or len(bare[0][a]) > 4 or a == b == 0]
    pieces, at_old, at_new = [], 0, 0
    for a, b, size in (*blocks, (len(old), len(new), 0)):
        pieces += [
            Piece("removed", "".join(old[at_old:a])),
            Piece("added", "".join(new[at_new:b])),
            Piece("kept", "".join(new[b : b + size])),
        ]
        at_old, at_new = a + size, b + size
    return [piece for piece in pieces if piece.text]
