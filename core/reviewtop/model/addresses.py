"""HOST:PATH, as scp writes a folder on another machine."""

import os
import re
import sys
from typing import NamedTuple

# No part may start with a dash, or ssh, or a ProxyCommand given the name, could take it for an option.
_NAME = r"(?:\w[\w.+@-]*@)?(?:\w[\w.+-]*|\[[0-9A-Fa-f:][\w:.%]*\])"


class Address(NamedTuple):
    host: str
    path: str  # empty for that host's usual paths


def is_host_name(name: str) -> bool:
    return re.fullmatch(_NAME, name) is not None


def parse_address(word: str) -> Address | None:
    """By its form alone."""
    found = re.fullmatch(f"({_NAME}):(.*)", word, re.DOTALL) if ":" in word else None
    is_drive = found and sys.platform == "win32" and len(found[1]) == 1
    return Address(found[1], found[2]) if found and not is_drive else None


def address_of(word: str, beside: str | os.PathLike[str] = "") -> Address | None:
    """None for a local path. One that exists is local, whatever it looks like."""
    address = parse_address(word)
    return address if address and not os.path.lexists(os.path.join(beside, word)) else None
