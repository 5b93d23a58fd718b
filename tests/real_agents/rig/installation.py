"""The one copy of Claude Code that the scenes may run."""

import subprocess
import sys
from pathlib import Path

VERSION = "2.1.358"
_FOLDER = Path(__file__).resolve().parents[3] / ".scratch" / f"claude-{VERSION}"
CLAUDE = _FOLDER / "node_modules" / ".bin" / "claude"
NEEDED_PROGRAMS = ("bash", "git", "jq", "tmux")


def install_claude() -> None:
    if _is_installed():
        return
    print(f"Installing Claude Code {VERSION} into {_FOLDER} (330 MB). This happens once.", flush=True)
    _FOLDER.mkdir(parents=True, exist_ok=True)
    quietly = ["--no-package-lock", "--no-save", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", "--prefix", _FOLDER, *quietly, f"@anthropic-ai/claude-code@{VERSION}"])
    if not _is_installed():
        sys.exit(f"npm did not leave a working Claude Code {VERSION} at {CLAUDE}")


def _is_installed() -> bool:
    """It is asked, because a download that was cut short leaves a file too."""
    try:
        answer = subprocess.run(
            [CLAUDE, "--version"], env={"HOME": str(_FOLDER)}, capture_output=True, text=True
        )
    except OSError:
        return False
    return answer.stdout.startswith(VERSION)
