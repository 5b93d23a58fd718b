"""The `paths` of config.toml. One that is missing is named, and taken up when it appears."""

import os
from collections.abc import Sequence
from pathlib import Path

from reviewtop.model.errors import UsageError
from reviewtop.model.verdict import MISSING_PATH, Finding, Ref, Severity
from reviewtop.watch.discovery import starting_points

_FIX = "Bring that folder back, or take it out of paths in config.toml."


class UsualPaths:
    def __init__(self, paths: Sequence[str], for_a_caller: bool = False) -> None:
        self._for_a_caller = for_a_caller  # who named them from another machine
        self.missing: dict[Path, Finding] = {}
        self._paths = paths
        self._points: dict[str, Path] = {}

    def look(self) -> list[Path]:
        """The folders to search. Each entry keeps its meaning for as long as it is there."""
        before, self._points, self.missing = self._points, {}, {}
        for path in self._paths:
            try:
                is_known = path in before and os.path.isdir(path)
                self._points[path] = before[path] if is_known else starting_points([path])[0]
            except UsageError as error:
                where = os.path.realpath(path)
                message, fix = f"{str(error).rstrip('.')}, though config.toml names it in paths.", _FIX
                if self._for_a_caller:
                    message, fix = str(error), "Bring that folder back, or correct the path."
                self.missing[Path(where)] = Finding(MISSING_PATH, Severity.WARNING, message, fix, Ref(where))
        return list(self._points.values())
