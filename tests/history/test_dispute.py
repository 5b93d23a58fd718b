import pytest

from reviewtop.demo.ccb import CcbProject
from reviewtop.model.times import iso
from tests.scenario import Scenario, at, cli, git


def dispute(scenario, task="1.1", minute=60, *options):
    return scenario.cli("why", minute, "--json", "--task", task, *options).json["task"]


def kinds(found):
    return [(entry["kind"], entry["agent"]) for entry in found["thread"]]


@pytest.mark.parametrize(("ticked", "standing"), [(False, "still open"), (True, "which the run went past")])
def test_a_stall_called_in_chat_is_not_open_once_the_run_has_gone_on(scenario, ticked, standing):
    scenario.commit(0)
    scenario.say(5, "DEADLOCK", task="", text="PROGRESS STALLED: no new ticks for 30 minutes.")
    if ticked:
        scenario.check(9, "1.1")
        scenario.commit(9)
    digest = scenario.cli("report", 12).out
    assert f"1 objection, {standing}" in digest
    assert not (ticked and "has not answered" in digest)


def test_the_thread_runs_from_the_objection_through_the_fix_to_the_verdict(scenario):
    scenario.commit(0)
    scenario.review(5, criterion_failed="no retry", evidence="it gave up", fix_hint="Try twice.")
    scenario.commit(8, "Retry", {"feed.py": "retry\n"})
    fix = git(scenario.root, "rev-parse", "HEAD")
    scenario.commit(9, "Something else", {"other.py": "x\n"})
    scenario.say(10, "OVER", "Spec-Executor", text=f"Mended.\n\n**Commit**: {fix[:8]}")
    scenario.review(12, "PASS")
    scenario.check(13, "1.1")
    found = dispute(scenario)
    assert kinds(found) == [
        ("review", "reviewer"),
        ("gate", "gate"),
        ("commit", "git"),
        ("chat", "executor"),
        ("review", "reviewer"),
        ("task", None),
    ]
    assert "it gave up\nfix: Try twice." in found["thread"][0]["text"]
    assert [entry["commit"] for entry in found["thread"] if entry["commit"]] == [fix]
    assert (found["done"], found["done_when"], found["verify"]) == (True, "its tests pass", "`pytest -q`")
    assert (found["standing"], found["move"]) == ("failed once, then passed", "nobody")
    assert scenario.cli("why", 60, "--task", "T1.1").out.endswith("Nobody's move.\n")
    assert kinds(dispute(scenario, "1.1", 60, "--at", iso(at(6)))) == kinds(found)[:2]


def test_a_task_never_picks_up_one_that_starts_like_it(tmp_path):
    scenario = Scenario(tmp_path, tasks={"1.2": "Short", "1.20": "Long", "1.2.1": "Deep"})
    scenario.commit(0)
    for task in ("1.20", "1.2.1"):
        scenario.fail(1, task=task)
        scenario.say(2, "HOLD", task=task)
        scenario.say(3, "OVER", task="", text=f"About task {task}.")
        scenario.commit(4, f"fix: {task} and task {task}, for Python 1.2")
    assert dispute(scenario, "1.2")["thread"] == []
    assert [kind for kind, _ in kinds(dispute(scenario, "1.20"))] == [
        "review",
        "gate",
        "chat",
        "chat",
        "commit",
    ]


def test_a_commit_belongs_if_it_ticked_the_task_or_changed_its_files_after_an_objection(scenario):
    tasks = "- [ ] 1.1 Parse\n  - **Files**: `src/feed.py`\n- [ ] 1.2 Store\n"
    scenario.write("tasks.md", tasks)
    scenario.commit(0, "Long before", {"src/feed.py": "0\n"})
    scenario.write("tasks.md", tasks.replace("[ ]", "[x]", 1), 2)
    scenario.commit(2, "Tick")
    scenario.fail(3)
    scenario.commit(4, "Mend", {"src/feed.py": "1\n"})
    scenario.commit(5, "Elsewhere", {"src/store.py": "1\n"})
    assert [entry["text"].split()[1] for entry in dispute(scenario)["thread"] if entry["commit"]] == [
        "Tick",
        "Mend",
    ]


@pytest.mark.parametrize(
    ("story", "move"),
    [
        (lambda s: None, "executor"),
        (lambda s: s.fail(1), "executor"),
        (lambda s: (s.fail(1), s.say(2, "OVER", "Spec-Executor")), "reviewer"),
        (lambda s: (s.say(1, "INTENT-FAIL"), s.check(0, "1.1")), "executor"),
        (lambda s: (s.check(0, "1.1"), s.say(1, "INTENT-FAIL"), s.say(2, "ACK")), "nobody"),
        (lambda s: (s.check(1, "1.1"), s.review(2, "PASS", "1.2")), "reviewer"),
        (lambda s: s.fail(1, 5, 9), "you"),
        (lambda s: s.say(1, "DEADLOCK"), "you"),
        (lambda s: s.signal(1), "you"),
        (lambda s: (s.signal(1), s.signal(2, status="resolved")), "executor"),
        (lambda s: (s.fail(1), s.finish(2)), "you"),
    ],
)
def test_whose_move(scenario, story, move):
    story(scenario)
    assert dispute(scenario)["move"] == move


def test_an_unknown_task_is_named_with_some_that_exist(scenario):
    result = scenario.cli("why", 1, "--task", "9.9")
    assert (result.status, result.err) == (2, "reviewtop: feed has no task 9.9; try 1.1, 1.2, 1.3.\n")


def test_a_finished_chain_still_calls_out_a_repeated_finding(tmp_path):
    chain = CcbProject(tmp_path).loop("lp1", max_rework_rounds=3).start(at(0), "node-1")
    for minute, reply in (
        (1, "rework_required\n- Name it better.\n- Add a test."),
        (3, "rework_required\n1. name it better"),
        (5, "pass"),
    ):
        chain.ask(at(minute))
        chain.review(at(minute + 1), f"status: {reply}")
    chain.finish(at(7))
    found = cli("why", tmp_path, "--task", "all", "--json", "--now", iso(at(8))).json["task"]
    assert (found["standing"], found["move"]) == ("sent back twice, then passed", "nobody")
    assert ["again, as in hop 1" in entry["text"] for entry in found["thread"] if entry["objection"]] == [
        False,
        True,
    ]
    assert "came back unchanged in hop 2" in found["closing"]
