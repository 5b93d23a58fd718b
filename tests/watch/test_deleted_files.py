"""A watched run whose tool deletes its files is judged from their last versions."""

import shutil

import pytest
from msgspec.structs import replace

from reviewtop.formats import FORMATS
from reviewtop.journal.store import Journal
from reviewtop.watch.recorder import Recorder
from tests.checklist_format import Checklist
from tests.scenario import at, git, record
from tests.test_new_format import Project


class Tidy(Checklist):
    deletes_its_files = True

    def find(self, project, parts):
        found = super().find(project, parts)
        runs = tuple((replace(run, others="*", papers="note-*"), place) for run, place in found.runs)
        return replace(found, runs=runs)

    def facts(self, files, acts, settings):
        facts = super().facts(files, acts, settings)
        return replace(facts, running=facts.running and not files.gone)


class Watched(Project):
    def __init__(self, root):
        super().__init__(root)
        self.recorder, self.watcher = Recorder(Journal()), self.workspace()

    def look(self, minute):
        """Twice, since a file's absence is believed only when it lasts."""
        return [record(self.recorder, self.watcher, at(minute)) for _ in range(2)][-1]

    def run_to(self, ledger, under=""):
        self.look(6)
        self.write(7, f"{under}.work/search/ledger.txt", ledger)
        self.write(7, f"{under}.work/search/note-2", "Ranked by date.\n")
        self.look(7)

    def status(self, minute, *options):
        runs = self.cli("status", minute, "--json", *options).json["runs"]
        return [(run["name"], run["cause"], run["tasks"]["done"]) for run in runs]


@pytest.fixture
def project(tmp_path):
    FORMATS.append(Tidy())
    yield Watched(tmp_path / "blog")
    FORMATS.pop()


@pytest.mark.parametrize(
    ("ledger", "cause", "done"), [("done 1\ndone 2\n", "all_tasks_checked", 2), ("done 1\n", "vanished", 1)]
)
def test_it_stays_listed_as_its_last_files_had_it(project, ledger, cause, done):
    project.run_to(ledger)
    shutil.rmtree(project.root / ".work")
    snapshot = project.look(8)
    (run,) = snapshot.runs
    opened = snapshot.open(run)
    assert (run.conclusion.cause, opened.case.files.gone.time) == (cause, at(8))
    assert opened.past_contents[str(run.path / "note-2")] == b"Ranked by date.\n"
    assert project.status(9) == project.status(99, "--at", "90m") == [("search", cause, done)]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("history", "checked 2 Rank them"),
        ("why --task 1", "Do task 1"),
        ("report", "Finished: 2 tasks"),
        ("audit", "Rank them"),
    ],
)
def test_commands_still_tell_of_it(project, command, said):
    project.run_to("done 1\ndone 2\n")
    shutil.rmtree(project.root / ".work")
    project.look(8)
    name, *options = command.split()
    assert said in project.cli(name, 9, *options).out


def test_files_that_went_while_nobody_watched_are_known_for_that(project):
    project.run_to("done 1\n")
    shutil.rmtree(project.root / ".work")
    snapshot = project.workspace().read_once(at(30))
    gone = snapshot.open(snapshot.runs[0]).case.files.gone
    assert (gone.time, gone.witnessed) == (at(7), False)


def test_it_outlives_its_worktree(project, tmp_path):
    git(project.root, "rm", "-rq", ".work")
    git(project.root, "commit", "-qm", "Keep the ledger out of git")
    git(project.root, "worktree", "add", tmp_path / "side")
    project.write(6, "../side/.work/search/ledger.txt", "done 1\n")
    project.run_to("done 1\ndone 2\n", under="../side/")
    git(project.root, "worktree", "remove", "--force", tmp_path / "side")
    assert [run.conclusion.cause for run in project.look(8).runs] == ["all_tasks_checked"]
    assert project.status(9) == [("search", "all_tasks_checked", 2)]


def test_a_new_run_in_its_place_is_read_from_disk(project):
    project.run_to("done 1\ndone 2\n")
    shutil.rmtree(project.root / ".work")
    project.look(8)
    project.write(9, ".work/search/ledger.txt", "started again\n")
    assert [run.extent for run in project.look(9).runs] == ["0/2 tasks"]
