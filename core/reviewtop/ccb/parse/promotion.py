"""What CCB did with a loop's work once it had a result, from the loop's `round.json`."""

from msgspec import Struct

from reviewtop.ccb.parse.fields import part, word
from reviewtop.io.jsonl import Record

ROUND_FILE = "round.json"


class Promotion(Struct, frozen=True):
    """Each commit is empty if CCB did not get that far."""

    result: str
    reviewed: str  # the node's own, which CCB made of the files that passed
    before: str  # the project's branch, before and after the whole loop's work was put on it
    after: str
    branch: str
    rolled_back: bool


def parse_promotion(document: Record, node: str) -> Promotion:
    root = part(part(part(document, "integration"), "state"), "root")
    promotion = part(root, "promotion")
    return Promotion(
        word(document, "round_result"),
        word(part(part(document, "nodes"), node), "reviewed_commit"),
        word(promotion, "before_head"),
        word(promotion, "after_head"),
        word(promotion, "branch"),
        bool(part(root, "rollback")) or word(promotion, "status") == "rolled_back",
    )
