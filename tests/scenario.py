"""The one scenario builder: a spec run on disk, scripted in minutes from a fixed start."""

import contextlib
import io
import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from reviewtop.cli.main import main
from reviewtop.demo.harness import RepositoryWriter, SpecWriter
from reviewtop.journal import entries
from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.model.times import iso
from reviewtop.watch.workspace import Workspace

START = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
TASKS = {"1.1": "Parse the feed", "1.2": "Store the items", "1.3": "Serve the list"}
PROGRAM = [sys.executable, "-m", "reviewtop_tui"]
PATIENCE_SECONDS = 30
SAMPLES = Path(__file__).parents[2] / "shared/samples/specs"

STARTER_CHAT = """# Chat

### [YYYY-MM-DD HH:MM:SS] <writer> → <addressee>

```text
### [2026-04-12 09:00:00] spec-executor → coordinator
**Signal**: ALIVE

### [2026-04-12 09:02:00] external-reviewer → spec-executor
[HOLD]
```
"""


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def entries_of(journal, run):
    return [entries.decode(body) for body in entries.stored(journal, run)]


def record(recorder, workspace, now):
    """One look of a watcher's, journalled."""
    snapshot = workspace.read_once(now)
    recorder.note(snapshot, workspace.specs.take_revisions())
    workspace.keep()
    recorder.flush()
    return snapshot


def at(minutes):
    return START + timedelta(minutes=minutes)


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Result(status, out.getvalue(), err.getvalue())


def git(folder, *arguments):
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def configure(text):
    Path(os.environ["REVIEWTOP_CONFIG_DIR"], "config.toml").write_text(text)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


class Scenario:
    def __init__(self, root, name="feed", tasks=TASKS):
        self.root, self.folder = root, root / "specs" / name
        self.spec = SpecWriter(self.folder, dict(tasks))
        self.spec.begin(at(0))
        (root / "specs/.current-spec").write_text(name)
        self.minute = 0
        self._repository = None

    def clock(self):
        return at(self.minute)

    def beat(self, minute, reason="step 1/3: testing", task="1.1", **fields):
        self.spec.signal(at(minute), "ALIVE", task, reason, **{"sender": "spec-executor"} | fields)

    def signal(self, minute, name="HOLD", task="1.1", reason="needs a plan", **fields):
        self.spec.signal(at(minute), name, task, reason, **fields)

    def review(self, minute, status="FAIL", task="1.1", **fields):
        self.spec.review(at(minute), task, status, **fields)

    def fail(self, *minutes, task="1.1"):
        for minute in minutes:
            self.review(minute, task=task, criterion_failed="the test fails", fix_hint="Mend it.")

    def say(self, minute, signal, writer="External-Reviewer", task="1.1", text="See the review."):
        self.spec.say(at(minute), writer, "All", task, signal, text)

    def check(self, minute, *tasks):
        self.spec.check(at(minute), *tasks or self.spec.tasks)

    def finish(self, minute):
        """As the harness does: every task is checked, and the state file removed."""
        self.check(minute)
        self.drop_state()

    def drop_state(self):
        (self.folder / ".ralph-state.json").unlink()

    def state(self, minute=0, **fields):
        self.spec.state(at(minute), **fields)

    def write(self, name, contents, minute=0):
        self.spec.write(at(minute), name, contents)

    def append(self, name, text, minute=0):
        self.spec.append(at(minute), name, text)

    def commit(self, minute, subject="Work", files=None):
        self._repository = self._repository or RepositoryWriter(self.root)
        self._repository.commit(at(minute), subject, files)

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def contents(self):
        files = (path for path in self.folder.iterdir() if path.suffix != ".lock")
        return {path.name: path.read_bytes() for path in files}

    def workspace(self, settings=None):
        return Workspace([self.root], settings or Settings(), Journal())

    def run(self, minute):
        snapshot = self.workspace().read_once(at(minute))
        return snapshot.open(snapshot.find(str(self.folder)))

    def codes(self, minute):
        return [finding.code for finding in self.run(minute).findings]

    def cli(self, command, minute, *options):
        return cli(command, self.folder, "--now", iso(at(minute)), *options)

    def status(self, minute, *options):
        return self.cli("status", minute, "--json", *options).json["runs"][0]
