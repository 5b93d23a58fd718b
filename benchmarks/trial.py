"""What every measure is given: a folder of its own, a clean environment and seeded randomness."""

import os
import random
from pathlib import Path


class NotMeasured(Exception):
    """What was waited for did not happen, so there is no figure to report."""


class Trial:
    def __init__(self, folder: Path, quick: bool) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.project = folder / "project"
        self.state = folder / "state"
        self.quick = quick
        self.random = random.Random(0)
        # Nothing else is inherited: themes, PYTHONPATH and git settings would all change the figures.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "REVIEWTOP_STATE_DIR": str(self.state),
            "REVIEWTOP_CONFIG_DIR": str(folder / "config"),
            "CLAUDE_CONFIG_DIR": str(folder / "claude"),
            "CODEX_HOME": str(folder / "codex"),
        }

    def amount(self, full: int, quick: int) -> int:
        return quick if self.quick else full
