"""A scene's own project, home and environment. Nothing of the person who runs the tests gets in."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.real_agents.rig.installation import NEEDED_PROGRAMS

_MADE_UP_KEY = "sk-ant-made-up-for-a-scripted-model"
_SWITCHED_OFF = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)
_PERMISSIONS = {
    "defaultMode": "default",
    "allow": ["Agent", "Bash", "Edit", "Read", "SendMessage", "Skill", "Write"],
    "ask": ["Bash(touch:*)"],
}
NEEDS_PERMISSION = "touch permitted"


class Sandbox:
    def __init__(self, root: Path, model_url: str) -> None:
        self.root, self.project, self.claude_folder = root, root / "shop", root / "claude"
        home, temporary = root / "home", root / "tmp"
        for folder in (self.project, self.claude_folder, home, temporary):
            folder.mkdir(parents=True)
        programs = [os.path.dirname(shutil.which(program)) for program in NEEDED_PROGRAMS]
        self.environment = {
            "PATH": ":".join(dict.fromkeys([*programs, "/usr/bin", "/bin"])),
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "SHELL": shutil.which("bash"),
            "HOME": str(home),
            "TMPDIR": str(temporary),
            "CLAUDE_CODE_TMPDIR": str(temporary),
            "CLAUDE_CONFIG_DIR": str(self.claude_folder),
            "CODEX_HOME": str(root / "codex"),
            "REVIEWTOP_CONFIG_DIR": str(root / "reviewtop-config"),
            "REVIEWTOP_STATE_DIR": str(root / "reviewtop-state"),
            "ANTHROPIC_API_KEY": _MADE_UP_KEY,
            "ANTHROPIC_BASE_URL": model_url,
        } | dict.fromkeys(_SWITCHED_OFF, "1")
        (home / ".gitconfig").write_text("[user]\nname = Sam\nemail = sam@example.com\n")
        (self.claude_folder / "settings.json").write_text(json.dumps({"permissions": _PERMISSIONS}))
        dialogs_answered = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,  # an offer of auto mode, which only some starts get
            "customApiKeyResponses": {"approved": [_MADE_UP_KEY[-20:]]},
            "projects": {str(folder): {"hasTrustDialogAccepted": True} for folder in (root, self.project)},
        }
        (self.claude_folder / ".claude.json").write_text(json.dumps(dialogs_answered))
        self.run("git", "init", "--initial-branch=main")

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(command, cwd=self.project, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command} failed: {done.stderr}"
        return done.stdout

    def commit(self, message: str, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)
        self.run("git", "add", *files)
        self.run("git", "commit", "--message", message)
