"""Each format's own sample, through every command and screen."""

import pytest

from reviewtop.alerts.changes import ChangeDetector
from reviewtop.cli.main import COMMANDS
from reviewtop.formats import FORMATS
from reviewtop.watch.recorder import Recorder
from tests.format_samples import SAMPLES
from tests.project import Project, codes
from tests.scenario import at, cli, record
from tests.stage import drives, play, screen_text, shows, watching

NAMES = [format.name for format in FORMATS]


class Run(Project):
    """Under way: it began at minute 0, and made its first step at minute 5."""

    def __init__(self, root, sample):
        super().__init__(root, {"README.md": "Charts.\n"})
        self.sample, self.watched = sample, self.workspace()
        self._recorder = Recorder(self.watched.journal)
        self.commit(-5, "Begin")
        for name, text in {**sample.others, sample.main: sample.versions[0]}.items():
            self.write(0, name, text)
        self.commit(0, "Plan the chart")
        self.look(0)
        self.write(4, "bay.txt", "Ten fathoms\n")
        self.commit(4, "Sound the bay")
        self.write(5, sample.main, sample.versions[1])
        self.commit(5, "Note the progress")
        self.look(5)

    def look(self, minute):
        self.watched.refresh()  # a file that shrinks or goes is believed at the second look
        return record(self._recorder, self.watched, at(minute))

    def finish(self, minute):
        main, last = self.sample.main, self.sample.versions[2]
        for name in (*self.sample.passing, *([] if last else [main])):
            (self.root / name).unlink()
        if last:
            self.write(minute, main, last)

    def contents(self):
        return {
            path: path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file() and ".git" not in path.parts
        }


@pytest.fixture(params=NAMES)
def run(request, tmp_path):
    assert request.param in SAMPLES, f"tests/format_samples.py has no sample of {request.param}"
    return Run(tmp_path / "charts", SAMPLES[request.param])


READING = {
    "status": "{extent}",
    "doctor": "",
    "why": "Active lately?",
    "audit": "Sound the bay",
    "history": "{step}",
    "report": "Sound the bay",
    "metrics": 'attention="working"',
    "ack": "Acknowledged",
    "bootstrap --dry-run": "{name}",
}
WRITING = (
    "hold --reason x --yes",
    "say --reason x --yes",
    "reopen --reason x --yes",
    "release --yes",
    "gate --apply",
)
# These take no run, but for the last two, which the test of alerts covers.
OTHERS = {"demo", "test-alert", "chain request", "chain reply", "watch", "wait"}


def test_no_command_is_left_out():
    assert set(COMMANDS) - OTHERS == {command.split()[0] for command in (*READING, *WRITING)}


def test_each_command_tells_of_it(run):
    for command, said in READING.items():
        name, *options = command.split()
        result = run.cli(name, 6, *options)
        assert (result.status, said.format(**run.sample._asdict()) in result.out) == (0, True), (
            command,
            result,
        )
        assert name == "metrics" or "internal_error" not in str(run.cli(name, 6, *options, "--json").json)


def test_its_json_has_every_key_of_a_spec_run(run, scenario):
    its, usual = run.run(6), scenario.status(6)
    assert (its.keys(), its["tasks"].keys()) == (usual.keys(), usual["tasks"].keys())
    assert (its["loop"] is None) == (its["harness"] != "ralph-loop")


def test_what_it_cannot_obey_is_refused_with_advice(run):
    before = run.contents()
    if run.sample.obeys:
        assert (run.cli("hold", 6, "--reason", "x", "--yes").status, run.contents() == before) == (0, False)
        return
    assert run.cli("bootstrap", 6).status == 0  # it briefs, and writes nothing
    for command in WRITING:
        name, *options = command.split()
        result = run.cli(name, 6, *options)
        assert (result.status, len(result.err.split(". ")) > 1, run.contents()) == (3, True, before), result


def test_it_is_replayed(run):
    then, now = (run.cli("status", 6, *options).out for options in (("--at", "4m"), ()))
    assert ("WORKING" in then, run.sample.extent in then, run.sample.extent in now) == (True, False, True)


def test_it_alerts_once_when_it_is_done(run):
    detector = ChangeDetector()
    changes = detector.changes(run.look(6))
    run.finish(7)
    changes += [change for minute in (7, 8, 90) for change in detector.changes(run.look(minute))]
    assert [change.run.conclusion.attention for change in changes if change.alerts] == ["done"]
    assert cli("wait", run.root, "--until", "done", "--timeout", "30").status == 0
    for command in ("why", "audit", "history", "report", "metrics"):
        assert run.cli(command, 91).status == 0, command


SPOILT = {
    "half written": lambda text: text[: text.rfind("- [") + 3 if "- [" in text else len(text) // 3],
    "huge": lambda text: text + "\n" * 2_000_001,
    "of another kind": lambda text: "Dear diary,\nthe sea was calm.\n",
    "not text": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("spoil", SPOILT.values(), ids=SPOILT)
@pytest.mark.parametrize("name", NAMES)
def test_a_spoilt_file_gives_a_finding_and_costs_no_other_run(tmp_path, name, spoil):
    project = Project(tmp_path)
    for sample in SAMPLES.values():
        for file, text in {**sample.others, sample.main: sample.versions[1]}.items():
            project.write(0, file, text)
    before, sample = project.runs(1), SAMPLES[name]
    project.write(0, sample.main, spoil(sample.versions[1]))
    after = project.runs(1)
    was, spoilt = before.pop(sample.name), after.pop(sample.name)
    assert set(codes(spoilt)) - set(codes(was)) - {"internal_error"}
    assert (spoilt["attention"] != "done", after) == (True, before)


def test_no_answer_is_bad_news_while_all_is_well(run):
    """A question to which NO is the good answer must say so, or the why view shows it in red."""
    snapshot = run.look(6)
    verdict = snapshot.open(snapshot.runs[0]).verdict
    assert verdict.attention == "working"
    assert [step.question for step in verdict.steps if step.is_good is False] == []


@drives
async def test_every_screen_shows_it(run):
    name, extent = run.sample.name, run.sample.extent
    async with watching(run, 6, size=(140, 40)) as pilot:
        await shows(pilot, "", name, extent, run.sample.step)
        assert ("Signal" in screen_text(pilot.app)) == run.sample.obeys
        for presses, words in {"w": f"Why? {name}", "r": "Sound the bay", "t": "REPLAY"}.items():
            await shows(pilot, presses, words)
            await play(pilot, "escape")
        for key in ("m", "v", "e", "p", "2", "3", "4", "5", "6"):
            await play(pilot, key, *(["enter"] if key.isdigit() else []), "escape", "escape")
        await pilot.resize_terminal(80, 24)
        await shows(pilot, "", name)


@drives
async def test_with_nothing_found_it_says_what_it_looked_for(tmp_path):
    said = [cli("status", tmp_path).out, cli("--help").out]
    async with watching(Project(tmp_path), size=(80, 24)) as pilot:
        said.append(screen_text(pilot.app))
    for words in said:
        assert all(format.where and format.where in words for format in FORMATS), words
        assert "PATH" in words
