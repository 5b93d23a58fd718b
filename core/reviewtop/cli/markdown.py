"""Markdown in which agents' words stay inert."""

import re

from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref


def code(text: str) -> str:
    """Inside a code span, agent text cannot become a link, an image, HTML or a mention."""
    text = one_line(text, 600) or "-"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def cited(ref: Ref | None) -> str:
    return f" ({code(ref.label)})" if ref else ""
