"""The command that reaches a host, and what its failures mean."""

import os
import re
import shlex

from reviewtop import __version__
from reviewtop.hosts.messages import SERVE
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.settings import HostSettings
from reviewtop.model.text import one_line

# These beat the user's ssh config, which may ask for a prompt, a listening port or another command.
_SSH_OPTIONS = (
    "BatchMode=yes",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "PermitLocalCommand=no",
    "ControlMaster=no",  # it uses a shared connection, but others must not come to depend on this one
    "ConnectTimeout=10",
    "ServerAliveInterval=10",  # so that ssh ends on a dead link, even after we have been killed
    "ServerAliveCountMax=3",
)
_SSH_FAILED, _CANNOT_RUN, _BAD_USAGE = 255, (126, 127), 2
_DENIED = re.compile(r"Permission denied \(|Too many authentication failures")
_NOISE = re.compile(r"Warning: Permanently added|Disconnected from|Connection closed by UNKNOWN|usage:|\W*$")


class Unreachable(ReviewtopError):
    def __init__(self, host: str, reason: str, fix: str) -> None:
        self.reason, self.fix = one_line(reason, 300).rstrip("."), fix
        super().__init__(f"{host} is unreachable: {self.reason}. {fix}")


class Denied(Unreachable):
    """The login was refused."""


class Garbled(Unreachable):
    """What came was not what a reviewtop would send."""


class Carrier:
    def __init__(self, host: str, settings: HostSettings) -> None:
        self.host, self._settings = host, settings
        self._login = host.replace("[", "").replace("]", "")

    def command(self) -> list[str]:
        own, program = self._settings.command, self._settings.program
        in_home = program.startswith("~/")
        for_a_shell = f"~/{shlex.quote(program[2:])}" if in_home else shlex.quote(program)
        if not own:
            options = (word for option in _SSH_OPTIONS for word in ("-o", option))
            return ["ssh", "-T", "-a", "-x", *options, "--", self._login, for_a_shell, SERVE]
        first = os.path.expanduser(own[0])
        if os.path.basename(first) == "ssh":  # it hands its words to a shell, and other commands do not
            return [first, *own[1:], for_a_shell, SERVE]
        there = ("sh", "-c", f"exec {for_a_shell} {SERVE}") if in_home else (program, SERVE)
        return [first, *own[1:], *there]

    def not_started(self, error: OSError) -> Unreachable:
        fix = f"Correct command {self._section}." if self._settings.command else "Install OpenSSH's client."
        return Unreachable(self.host, f"{self.command()[0]} cannot be run ({error.strerror})", fix)

    def silent(self, seconds: float, said: str) -> Unreachable:
        last = f" (its last words: {words})" if (words := _last_line(said)) else ""
        fix = f"Check that {self.host} is not hung, and that {self._trial} answers without asking anything."
        return Unreachable(self.host, f"silent for {seconds:g}s{last}", fix)

    def senseless(self, what: str) -> Unreachable:
        fix = f"Check that {self._trial} works, and that nothing else writes to that login's output."
        return Garbled(self.host, f"it sent {what}", fix)

    def incompatible(self, version: str = "") -> Unreachable:
        which = f"reviewtop {one_line(version, 30)} there" if version else "the reviewtop there is older, and"
        fix = f"Install the same version on both; this is {__version__}."
        return Unreachable(self.host, f"{which} cannot stream to this one", fix)

    def failed(self, reason: str) -> Unreachable:
        return Unreachable(self.host, f"reviewtop there says: {reason}", f"See to that on {self.host}.")

    def ended(self, status: int | None, said: str, greeted: bool) -> Unreachable:
        """From the command's exit status and the last that it said."""
        reason = _last_line(said)
        check = f"Check that {self.host} is up, and that {self._trial} works."
        if greeted:
            return Unreachable(self.host, "the link was lost" + (f" ({reason})" if reason else ""), check)
        if status in _CANNOT_RUN:
            fix = f"Install it there, or say where it is with program {self._section}."
            return Unreachable(self.host, f"reviewtop was not found there ({reason or status})", fix)
        if status == _BAD_USAGE and SERVE in said:
            return self.incompatible()
        if status == _SSH_FAILED and "HOST IDENTIFICATION HAS CHANGED" in said:
            fix = f"Find out why before you trust it: {self._trial} shows the new key."
            return Unreachable(self.host, f"its host key has changed ({reason})", fix)
        if status == _SSH_FAILED and "Host key verification failed" in said:
            return Unreachable(
                self.host, reason, f"Run {self._trial} once, to check and accept its host key."
            )
        if status == _SSH_FAILED and _DENIED.search(said):
            copy = shlex.join(("ssh-copy-id", self._login))
            fix = f"reviewtop asks for no password: give the host your key (`{copy}`), or `ssh-add` it."
            return Denied(self.host, reason, fix)
        if status == _SSH_FAILED and "Could not resolve hostname" in said:
            return Unreachable(
                self.host, reason, "Check the name and the network. For a local folder, start with ./"
            )
        return Unreachable(self.host, reason or f"{self.command()[0]} ended with status {status}", check)

    @property
    def _section(self) -> str:
        name = self.host if re.fullmatch(r"[\w-]+", self.host, re.ASCII) else f'"{self.host}"'
        return f"under [hosts.{name}] in config.toml"

    @property
    def _trial(self) -> str:
        words = (*(self._settings.command or ("ssh", self._login)), self._settings.program, "--version")
        return f"`{one_line(shlex.join(words), 200)}`"


def _last_line(said: str) -> str:
    lines = (line for line in reversed(said.splitlines()) if not _NOISE.match(line))
    line = one_line(next(lines, "").removeprefix("ssh: "), 220).rstrip(".")
    # The news goes first, since a list cuts a headline short.
    return re.sub(r"^connect to host (\S+ port \d+): (.*)", r"\2 (\1)", line)
