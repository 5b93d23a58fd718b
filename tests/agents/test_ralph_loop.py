"""ralph-loop: its file, its session, what its iterations changed, and how it ended."""

import pytest

from reviewtop.model.times import iso
from reviewtop.watch.recorder import Recorder
from tests.agents.ralph_loop import COMMAND, FILE, Loop
from tests.format_samples import loop_file
from tests.project import Project, codes
from tests.scenario import at, cli, git, record
from tests.stage import drives, screen_text, shows, watching
from tests.writers.claude import ClaudeSession

MET, LIMIT = (
    "✅ Ralph loop: Detected <promise>CHARTED</promise>",
    "🛑 Ralph loop: Max iterations (2) reached.",
)


@pytest.fixture
def session(tmp_path, config_dir, spawn):
    return lambda name="first": ClaudeSession(config_dir / "claude", tmp_path, spawn(), name=name)


FILES = {
    "a limit": (loop_file(2, promise="null", session="s"), []),
    "a promise": (loop_file(2, limit=0, session="s"), ["loop_without_limit"]),
    "neither": (loop_file(2, 0, "null", "s"), ["loop_unbounded"]),
    "a promise of two lines": (loop_file(2, 0, '"All\ndone"', "s"), ["loop_unbounded"]),
    "that, and a limit": (loop_file(2, 9, '"All  done"', "s"), ["promise_unmeetable"]),
    "a count that cannot rise": (loop_file(2, 9, "null", "s").replace("n: 2", "n:2"), ["loop_unbounded"]),
    "quotes in its promise": (loop_file(2, 9, '"say "done": yes"', "s"), []),
    "no session": (loop_file(2), ["loop_for_every_session"]),
    "not active": (loop_file(2, session="s").replace("true", "false"), ["loop_still_active"]),
    "CRLF": (loop_file(2, 0, "null").replace("\n", "\r\n"), ["loop_broken"]),
    "no prompt": (loop_file(2).replace("Chart the coast", ""), ["loop_broken"]),
    "no number": (loop_file("two"), ["loop_not_recognised"]),
}


@pytest.mark.parametrize(("text", "expected"), FILES.values(), ids=FILES)
def test_its_file_is_read_as_the_hook_reads_it(tmp_path, text, expected):
    assert codes(Project(tmp_path, {FILE: text}).run(1)) == expected


def test_a_file_that_the_agent_overwrote_is_not_judged_by_its_last_good_contents(tmp_path):
    loop = Loop(tmp_path)
    loop.look(1)
    loop.write(2, FILE, "My notes so far\n" * 20)
    assert [run.conclusion.cause for run in loop.look(3).runs] == ["unreadable"]


def test_only_its_own_session_speaks_for_it(tmp_path, session):
    loop = Loop(tmp_path, session())
    loop.claude.kill()
    session("other").command(1, COMMAND, "Another").call(2, "Bash", command="make")
    assert (loop.verdict(3), len(loop.run(3)["agents"])) == ("needs_you agent_gone", 1)


def test_the_session_that_its_file_names_needs_no_other_clue(tmp_path, session):
    session().prompt(0, "Set it up by hand").end_turn(1)
    run = Loop(tmp_path).run(5)
    assert run["headline"] == "The executor ended its turn 4m ago, in iteration 1 of 20"


def test_an_earlier_loops_session_is_not_its_executor(tmp_path, session):
    session("older").command(-60, COMMAND, "Another").kill()
    assert Loop(tmp_path, session="").verdict(1) == "working recent_activity"


def test_clear_orphans_it(tmp_path, session):
    loop = Loop(tmp_path, session())
    loop.claude.interrupt(1).clear(1, "second").prompt(2, "Something else")
    assert loop.verdict(3) == "needs_you agent_stopped"


def test_with_no_session_a_long_silence_is_a_stop_which_later_edits_do_not_lift(tmp_path):
    loop = Loop(tmp_path)
    loop.write(200, "notes.txt", "Where was I?")
    assert loop.verdict(201) == "needs_you stopped"


WORK = {
    "nothing": (lambda loop: None, "at_risk no_progress"),
    "only a cache": (lambda loop: loop.write(2.5, "src/__pycache__/bay.pyc", "x"), "at_risk no_progress"),
    "only what git ignores": (lambda loop: loop.write(2.5, "out/chart.png", "x"), "at_risk no_progress"),
    "a file": (lambda loop: loop.write(2.5, "src/bay.py", "x"), "working recent_activity"),
    "a commit": (lambda loop: loop.commit(2.5), "working recent_activity"),
    "an edit elsewhere": (lambda loop: loop.claude.use(2.5, "Edit", file_path="/srv/bay.py"), "working recent_activity"),
}  # fmt: skip


@pytest.mark.parametrize(("work", "expected"), WORK.values(), ids=WORK)
def test_three_iterations_that_change_nothing_are_a_risk(tmp_path, session, work, expected):
    loop = Loop(tmp_path, session())
    loop.write(-9, ".gitignore", "/out/\n")
    loop.goes_round(1, 2)
    assert loop.verdict(2) == "working recent_activity"
    work(loop)
    loop.goes_round(3, 4)
    assert loop.verdict(4) == expected


def test_in_a_project_too_large_to_look_at_any_tool_call_may_have_been_work(tmp_path, session, monkeypatch):
    monkeypatch.setattr("reviewtop.formats.ralph_loop.edits._MOST_ENTRIES", 1)
    loop = Loop(tmp_path, session())
    loop.claude.use(0.5, "Bash", command="make")
    loop.goes_round(1, 2, 3)
    assert loop.verdict(3) == "working recent_activity"
    loop.goes_round(4)
    assert loop.verdict(4) == "at_risk no_progress"


def test_a_night_of_spinning_is_seen_with_no_watcher_and_no_session(tmp_path):
    loop = Loop(tmp_path)
    loop.write(10, "bay.txt", "x")
    loop.write(400, FILE, loop_file(6000, limit=0))
    assert loop.verdict(401) == "at_risk no_progress"


def test_each_iteration_has_its_changes(tmp_path, session):
    loop = Loop(tmp_path, session())
    loop.commit(0.5, "Sound the bay")
    loop.goes_round(1)
    loop.claude.use(1.5, "Write", file_path=str(tmp_path / "shore.txt"))
    loop.goes_round(2, 3)
    events = loop.cli("history", 4, "--json").json["timeline"]
    first, *rest = [event["text"] for event in events if event["kind"] == "iteration"]
    assert first.endswith("Sound the bay")
    assert rest == ["iteration 2: shore.txt", "iteration 3: nothing", "iteration 4 began"]


ENDINGS = {
    "the promise": ({}, {"said": MET}, "done promise_met"),
    "the limit": ({"limit": 2}, {"said": LIMIT}, "needs_you state_limit"),
    "the promise, at the limit": ({"limit": 2}, {"said": LIMIT, "reply": "<promise> CHARTED</promise>"}, "done promise_met"),
    "another promise, at the limit": ({"limit": 2}, {"said": LIMIT, "reply": "<promise>NEARLY</promise>"}, "needs_you state_limit"),
    "the limit, with no promise": ({"limit": 2, "promise": "null"}, {"said": LIMIT}, "done iterations_done"),
    "the hook gives up": ({}, {"said": "⚠️  Ralph loop: Transcript file not found"}, "needs_you loop_broken"),
    "it is deleted": ({}, {}, "idle loop_cancelled"),
}  # fmt: skip


@pytest.mark.parametrize(("keys", "how", "expected"), ENDINGS.values(), ids=ENDINGS)
def test_the_transcript_tells_its_endings_apart(tmp_path, session, keys, how, expected):
    loop = Loop(tmp_path, session(), **keys)
    loop.look(0)
    loop.goes_round(1)  # which the watcher misses
    loop.ends(2, **how)
    loop.look(2)
    loop.claude.prompt(30, "Something else").kill()
    assert (loop.verdict(40), loop.run(40)["loop"]["iteration"]) == (expected, 2)


@pytest.mark.parametrize(
    ("limit", "watched", "expected"),
    [(2, True, "needs_you state_limit"), (9, True, "done loop_ended"), (9, False, "unknown vanished")],
)
def test_with_no_session_the_last_count_tells(tmp_path, limit, watched, expected):
    loop = Loop(tmp_path, limit=limit)
    loop.goes_round(1)
    loop.look(1)
    loop.ends(2)
    if watched:
        loop.look(2)
    assert loop.verdict(3) == expected


def test_its_commits_are_those_since_it_began_and_are_audited(tmp_path):
    project, tests = Project(tmp_path), "".join(f"def test_{n}():\n    assert depth({n})\n" for n in range(9))
    project.write(-60, FILE, loop_file(7, started="2026-03-02T07:00:00Z"))
    project.write(-60, "tests/test_bay.py", tests)
    project.commit(-60, "Work of an earlier loop")
    loop = Loop(tmp_path)
    loop.write(1, "tests/test_bay.py", tests.replace("def ", "@pytest.mark.skip\ndef "))
    project.commit(1, "Make the suite pass")
    loop.goes_round(2)
    audit = loop.cli("audit", 3).out
    assert ("Make the suite pass" in audit, "earlier loop" in audit + loop.cli("history", 3).out) == (
        True,
        False,
    )
    assert "tests_weakened" in codes(loop.run(3))


@pytest.fixture
def checked_out(tmp_path):
    loop = Loop(tmp_path, session="")
    loop.commit(1)
    loop.write(100, FILE, loop_file(1))
    return loop


def test_a_file_that_a_checkout_brought_is_no_live_run_and_goes_quietly(checked_out):
    assert [run.conclusion.cause for run in checked_out.look(101).runs] == ["checked_out"]
    checked_out.ends(102)
    assert checked_out.look(102).runs == ()


@drives
async def test_nor_does_a_panel_call_it_active_just_after_its_commit(tmp_path):
    loop = Loop(tmp_path, session="")
    loop.commit(1)
    loop.write(4, FILE, loop_file(1))
    async with watching(loop, 5) as pilot:
        await shows(pilot, "", "No live loop", "Executor: none")
        await shows(pilot, "m", "Its work")
        assert "tasks" not in screen_text(pilot.app).lower()


def test_nor_is_one_that_was_committed_after_it_was_spoilt(tmp_path):
    project = Project(tmp_path, {FILE: "My notes so far\n"})
    project.commit(1)
    project.write(100, FILE, "My notes so far\n")
    assert (project.run(101)["cause"], codes(project.run(101))) == ("checked_out", ["loop_not_recognised"])


def test_it_is_live_once_the_hook_loops_a_session_with_it(checked_out, session):
    checked_out.claude = session().prompt(101, "A question")
    assert checked_out.verdict(101) == "idle checked_out"
    checked_out.goes_round(102)
    assert checked_out.verdict(102) == "working recent_activity"


def test_a_loop_that_commits_its_own_file_is_live(tmp_path):
    loop = Loop(tmp_path)
    loop.commit(1)
    assert loop.verdict(2) == "working recent_activity"


@pytest.mark.parametrize("package", ["day8/hw", "apps/my web.app", "données/2"])
@pytest.mark.parametrize("watched", ["code", "code/chips"])
def test_a_loop_in_a_package_is_found_where_its_session_started(tmp_path, new_claude, package, watched):
    repository = tmp_path / "code/chips"
    claude = new_claude(folder=repository / package)
    Loop(repository / package, claude).goes_round(2)
    Loop(repository / "day2/hw")  # nobody has worked here
    git(repository, "init")
    claude.kill()
    runs = cli("status", tmp_path / watched, "--json", "--now", iso(at(5))).json["runs"]
    assert [(run["project"], run["cause"]) for run in runs] == [(str(repository / package), "agent_gone")]


def test_a_loop_in_a_package_is_seen_to_start_and_to_end(tmp_path, new_claude):
    repository = tmp_path / "chips"
    (repository / "hw").mkdir(parents=True)
    git(repository, "init")
    workspace = Project(repository).workspace()
    recorder = Recorder(workspace.journal)

    def causes(minute):
        workspace.refresh()
        record(recorder, workspace, at(minute))
        return [run.conclusion.cause for run in workspace.snapshot(at(minute)).runs]

    assert causes(0) == []
    loop = Loop(repository / "hw", new_claude(folder=repository / "hw"), limit=2)
    loop.goes_round(1)
    assert causes(2) == ["recent_activity"]
    loop.ends(3, said=LIMIT)
    assert causes(4) == ["state_limit"]
