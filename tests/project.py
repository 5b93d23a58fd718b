"""A project of any format, written file by file in minutes from the scenarios' start."""

import os

from reviewtop.demo.harness import RepositoryWriter
from reviewtop.model.times import iso
from tests.scenario import Scenario, at, cli


class Project:
    def __init__(self, root, files=None):
        self.root, self.minute, self._repository = root, 0, None
        root.mkdir(parents=True, exist_ok=True)
        for name, text in (files or {}).items():
            self.write(0, name, text)

    def write(self, minute, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(path, (at(minute).timestamp(),) * 2)

    def commit(self, minute, subject="Work"):
        self._repository = self._repository or RepositoryWriter(self.root)
        self._repository.commit(at(minute), subject)

    def cli(self, command, minute, *options):
        return cli(command, self.root, "--now", iso(at(minute)), *options)

    def runs(self, minute, *options):
        return {run["name"]: run for run in self.cli("status", minute, "--json", *options).json["runs"]}

    def run(self, minute, *options):
        (run,) = self.runs(minute, *options).values()
        return run

    def causes(self, minute):
        return {name: run["cause"] for name, run in self.runs(minute).items()}

    clock, workspace = Scenario.clock, Scenario.workspace


def codes(run):
    return [finding["code"] for finding in run["findings"]]
