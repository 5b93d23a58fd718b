"""Real hosts, over ssh if there is an sshd and else through a command; and scripted ones, which only recite."""

import json
import os
import warnings
from datetime import timedelta
from pathlib import Path

import pytest

from benchmarks.sshd import SSH, SSHD, Login, running_sshd
from reviewtop.hosts import messages
from reviewtop.model.times import system_clock
from tests.scenario import PROGRAM, Scenario

NO_SSHD = "there is no sshd (install openssh-server)"


@pytest.fixture(scope="session")
def any_sshd(tmp_path_factory):
    if SSHD and SSH:
        with running_sshd(tmp_path_factory.mktemp("sshd")) as server:
            yield server
    else:
        warnings.warn(
            f"{NO_SSHD}: hosts are reached by a command, and the tests of ssh are skipped", stacklevel=1
        )
        yield None


@pytest.fixture
def sshd(any_sshd):
    return any_sshd or pytest.skip(NO_SSHD)


class Site:
    def __init__(self, folder, config, sshd):
        self.folder, self.config, self.sshd = folder, config, sshd
        self.head, self._tables = "dormant_days = 10000\n", {}
        self._write()

    def host(self, name, project="code/shop", by_command=False, **settings):
        """Its one run is idle."""
        login = Login(self.folder / name, PROGRAM)
        login.run = Scenario(login.home / project)
        login.run.drop_state()
        (login.home / "config").mkdir()
        (login.home / "config/config.toml").write_text("dormant_days = 10000\n")
        if self.sshd and not by_command:
            self.sshd.route(name, login)
        else:
            settings["command"] = [str(login.script)]
        self.set(name, **settings)
        return login

    def reciting(self, name, *lines, lag=timedelta(), protocol=messages.PROTOCOL, then="cat >/dev/null"):
        hello = messages.GREETING + messages.encode(messages.Hello(protocol, "9.9", system_clock() - lag))
        script = self.folder / f"{name}.said"
        script.write_bytes(
            hello + b"".join(each if isinstance(each, bytes) else messages.encode(each) for each in lines)
        )
        self.set(name, command=["sh", "-c", f"cat {script}; {then}"])

    def set(self, name, **settings):
        self._tables[name] = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        self._write()

    def usual(self, *paths):
        self.head += f"paths = {json.dumps(list(map(str, paths)))}\n"
        self._write()

    def _write(self):
        self.config.write_text(
            self.head + "".join(f"[hosts.{name}]\n{body}" for name, body in self._tables.items())
        )


@pytest.fixture(autouse=True)
def site(tmp_path, config_dir, any_sshd, monkeypatch):
    """Without the scratch ssh on PATH, there is one that only fails."""
    folder = any_sshd.bin if any_sshd else tmp_path / "bin"
    if not any_sshd:
        folder.mkdir()
        (folder / "ssh").write_text(
            "#!/bin/sh\necho 'ssh: connect to host: Connection refused' >&2\nexit 255\n"
        )
        (folder / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return Site(tmp_path, Path(config_dir, "config.toml"), any_sshd)
