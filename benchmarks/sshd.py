"""Hosts for the tests and the benchmarks: logins with scratch homes, behind an sshd of their own on loopback.

Nothing here reads the user's keys or ssh config, and every name leads to loopback.
"""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
SSH = shutil.which("ssh")


class Login:
    """An account on a pretend machine. `script` runs its arguments there."""

    def __init__(self, home: Path, program: Sequence[str | Path]) -> None:
        self.home, self.script, self.profile = home, home / "login", home / "profile"
        self.program = home / "bin/reviewtop"
        self.program.parent.mkdir(parents=True)
        self.profile.touch()
        _script(self.program, f'echo $$ >> "$HOME/pids"\nexec {shlex.join(map(str, program))} "$@"')
        _script(
            self.script,
            f"""export HOME={shlex.quote(str(home))}
export PATH="$HOME/bin:/usr/bin:/bin" REVIEWTOP_STATE_DIR="$HOME/state" REVIEWTOP_CONFIG_DIR="$HOME/config"
export CLAUDE_CONFIG_DIR="$HOME/claude" CODEX_HOME="$HOME/codex"
cd && . ./profile && exec "$@\"""",
        )

    def pids(self) -> list[int]:
        """Of every reviewtop that has been started there."""
        file = self.home / "pids"
        return list(map(int, file.read_text().split())) if file.exists() else []


class Sshd:
    def __init__(self, folder: Path, port: int, closed_port: int) -> None:
        self.folder, self.port, self.closed_port = folder, port, closed_port
        self.bin = folder / "bin"  # to go first on PATH
        self._routes: dict[str, str] = {}
        self.bin.mkdir()
        _script(self.bin / "ssh", f'exec {SSH} -F {shlex.quote(str(folder / "ssh_config"))} "$@"')
        (folder / "known_hosts").write_text(f"scratch {(folder / 'host_key.pub').read_text()}")
        self.route("down", None)

    def route(self, name: str, login: Login | None, *options: str) -> None:
        """With no login, the name leads to a closed port."""
        there = [f"Port {self.port}", f'SetEnv "SCRATCH_LOGIN={login.script}"'] if login else []
        self._routes[name] = "\n".join((f"Host {name}", *options, *there, ""))
        fresh = self.folder / "ssh_config.new"
        fresh.write_text(
            f"""{"".join(self._routes.values())}Host *
HostName 127.0.0.1
Port {self.closed_port}
User {getpass.getuser()}
HostKeyAlias scratch
UserKnownHostsFile "{self.folder}/known_hosts"
GlobalKnownHostsFile /dev/null
IdentityFile "{self.folder}/user_key"
IdentitiesOnly yes
IdentityAgent none
UpdateHostKeys no
"""
        )
        fresh.replace(self.folder / "ssh_config")


@contextmanager
def running_sshd(folder: Path) -> Iterator[Sshd]:
    assert SSHD
    folder.mkdir(parents=True, exist_ok=True)
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    if os.geteuid() == 0:
        with suppress(OSError):  # as root, Debian's sshd needs the empty folder that its service would make
            os.makedirs("/run/sshd", exist_ok=True)
    with socket.socket() as closed, socket.socket() as spare:
        for each in (closed, spare):
            each.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
        spare.close()
        (folder / "sshd_config").write_text(
            f"""ListenAddress 127.0.0.1:{port}
HostKey "{folder}/host_key"
AuthorizedKeysFile "{folder}/user_key.pub"
AuthenticationMethods publickey
AllowUsers {getpass.getuser()}
PidFile none
StrictModes no
PermitUserRC no
DisableForwarding yes
MaxStartups 100
SetEnv "HOME={folder}"
AcceptEnv SCRATCH_LOGIN
ForceCommand exec "$SCRATCH_LOGIN" sh -c "exec $SSH_ORIGINAL_COMMAND"
"""
        )
        log = folder / "sshd.log"
        log.touch()
        with subprocess.Popen([SSHD, "-D", "-f", folder / "sshd_config", "-E", log]) as server:
            try:
                while "Server listening" not in log.read_text():
                    if server.poll() is not None:
                        raise OSError(f"sshd did not start: {log.read_text()}")
                    time.sleep(0.01)
                yield Sshd(folder, port, closed.getsockname()[1])
            finally:
                server.terminate()


def _script(path: Path, body: str) -> None:
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
