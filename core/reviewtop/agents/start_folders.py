"""The subfolders that Claude Code has been started in. Its records' names tell, so no tree is searched."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from reviewtop.agents.claude_session import folder_name
from reviewtop.agents.folders import composed
from reviewtop.io.files import folders_in


class StartFolders:
    def __init__(self, agent_roots: Iterable[Path]) -> None:
        self._names: list[str] = []
        for root in agent_roots:
            with suppress(OSError):  # the roster reports one that cannot be read
                self._names += os.listdir(root / "projects")
        self._names.sort()

    def under(self, folder: Path) -> Iterator[Path]:
        if self._first_from(below := f"{folder_name(composed(folder))}-").startswith(below):
            for child in folders_in(folder):
                # A very long name is cut short, and then tells no subfolder from another.
                if (name := folder_name(composed(child))).startswith(below) and not child.is_symlink():
                    if self._first_from(name) == name:
                        yield child
                    yield from self.under(child)

    def _first_from(self, name: str) -> str:
        place = bisect_left(self._names, name)
        return self._names[place] if place < len(self._names) else ""
