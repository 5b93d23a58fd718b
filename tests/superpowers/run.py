"""A superpowers run in a project of its own, with its ledger begun at minute 0."""

from reviewtop.demo.superpowers import LedgerWriter
from reviewtop.journal.store import Journal
from reviewtop.watch.recorder import Recorder
from tests.project import Project
from tests.scenario import at, git, record

NAME = "2026-03-02-gift-cards"
TASKS = {1: "Issue cards", 2: "Redeem cards", 3: "Show balances"}
ALL_COMPLETE = [f"Task {task}: complete (review clean)" for task in TASKS]


class Run(Project):
    def __init__(self, root, name=NAME, flat=False):
        super().__init__(root)
        self.files, self._watcher = LedgerWriter(root, name, TASKS, flat), None
        self.files.write_plan(at(0))
        self.files.begin(at(0))

    def log(self, minute, *lines):
        self.files.log(at(minute), *lines)
        return self

    def work(self, minute, task, subject):
        """Returns the commit's short id."""
        self.write(minute, self.files.source_of(task), f"# {subject}\n")
        self.commit(minute, subject)
        return self.head

    @property
    def head(self):
        return git(self.root, "rev-parse", "--short=7", "HEAD")

    def verdict(self, minute):
        found = self.run(minute)
        return found["attention"], found["cause"]

    def watch(self, minute):
        """Twice, since a file's absence is believed only when it lasts."""
        self._watcher = self._watcher or (Recorder(Journal()), self.workspace())
        return [record(*self._watcher, at(minute)) for _ in range(2)][-1]
