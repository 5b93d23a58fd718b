"""Shows what changed from one hop to the next."""

from difflib import SequenceMatcher

from reviewtop.chain.model import Hop

# difflib takes quadratic time or worse, so longer texts get a cruder comparison.
_MOST_LINES_TO_ALIGN = 300


def compare_hops(before: Hop, after: Hop) -> list[str]:
    """The reply, then the request, each under a heading. Every line starts with "+ ", "- " or two spaces."""
    return [
        f"  REPLY, hop {before.number} to hop {after.number}",
        *_diff(_reply_text(before), _reply_text(after)),
        "  ",
        f"  REQUEST, hop {before.number} to hop {after.number}",
        *_diff(before.request.text, after.request.text),
    ]


def _reply_text(hop: Hop) -> str:
    return hop.reply.text if hop.reply else "(no reply yet)"


def _diff(before: str, after: str) -> list[str]:
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > _MOST_LINES_TO_ALIGN:
        in_old, in_new = set(old), set(new)
        removed = [f"- {line}" for line in old if line not in in_new]
        return removed + [f"{' ' if line in in_old else '+'} {line}" for line in new]
    lines = []
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if change != "equal":
            lines += [f"- {line}" for line in old[old_start:old_end]]
        lines += [f"{' ' if change == 'equal' else '+'} {line}" for line in new[new_start:new_end]]
    return lines
