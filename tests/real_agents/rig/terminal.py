"""A shell in the scene's own tmux server."""

import time

from tests.real_agents.rig.sandbox import Sandbox
from tests.real_agents.rig.waiting import until

_PASTE_SECONDS = 1  # Claude Code takes an Enter that comes sooner for part of pasted text


class Terminal:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        shell = ("bash", "--norc", "--noprofile")
        size = ("-x", "140", "-y", "45")
        self.pane = self._tmux("new-session", "-d", *size, "-P", "-F", "#{pane_id}", *shell).strip()

    @property
    def screen(self) -> str:
        lines = self._tmux("capture-pane", "-p", "-t", self.pane).splitlines()
        return "\n".join(filter(None, lines))

    def shows(self, text: str) -> None:
        until(lambda: text in self.screen, f"{text!r} on the screen")

    def enter(self, line: str) -> None:
        self.press("-l", line)
        time.sleep(_PASTE_SECONDS)
        self.press("Enter")

    def press(self, *keys: str) -> None:
        self._tmux("send-keys", "-t", self.pane, *keys)

    def close(self) -> None:
        self._tmux("kill-pane", "-t", self.pane)

    def _tmux(self, *arguments: str) -> str:
        return self._sandbox.run("tmux", "-S", self._sandbox.root / "tmux", "-f", "/dev/null", *arguments)
