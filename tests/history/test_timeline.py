import pytest

from reviewtop.journal.store import Journal
from reviewtop.model.times import iso
from reviewtop.model.verdict import Ref
from reviewtop.runs.detail import HistoryQuery
from reviewtop.watch.recorder import Recorder
from tests.scenario import at, git, record


def timeline(scenario, *options):
    return scenario.cli("history", 99, "--json", *options).json["timeline"]


def test_every_source_is_merged(scenario):
    scenario.commit(0)
    scenario.check(1, "1.1")
    scenario.commit(1, "Parse it")
    scenario.beat(2)
    scenario.fail(3)
    scenario.spec.check(at(4), "1.1", done=False)
    scenario.say(5, "HOLD")
    scenario.signal(6)
    scenario.cli("gate", 7)
    assert [
        (moment["kind"], moment["text"].split()[0])
        for moment in timeline(scenario)
        if moment["kind"] != "commit"
    ] == [
        *[
            ("task", "checked"),
            ("heartbeat", "ALIVE"),
            ("review", "FAIL"),
            ("gate", "escalation"),
            ("task", "unchecked"),
        ],
        *[("chat", "HOLD"), ("signal", "HOLD"), ("action", "Gate"), ("gate", "heartbeat")],
    ]
    assert timeline(scenario, "--filter", "kind:commit")[-1]["text"].endswith("Parse it")


def test_a_file_keeps_its_order_and_an_invented_time_drags_nothing_with_it(scenario):
    for text, minute in {"a": 1, "b": 600, "c": 3, "d": -600, "e": 7}.items():
        scenario.say(minute, "OVER", text=text)
    scenario.signal(5, "NOTICE", reason="between")
    assert [moment["text"].split()[-1] for moment in timeline(scenario)] == [
        "a",
        "b",
        "c",
        "d",
        "between",
        "e",
    ]


def test_seen_is_preferred_to_committed_and_committed_to_claimed(scenario):
    def say(minute, text):
        scenario.append("chat.md", f"### [2020-01-01 00:00] Reviewer → All\n{text}\n", minute)

    say(1, "committed")
    scenario.commit(2)
    workspace, recorder = scenario.workspace(), Recorder(Journal())
    for minute in (3, 4):
        record(recorder, workspace, at(minute))
        if minute == 3:
            say(4, "seen")
    scenario.commit(5)
    say(6, "claimed")
    assert [(m["text"], m["basis"], m["time"]) for m in timeline(scenario, "--filter", "kind:chat")] == [
        ("committed", "commit", iso(at(2))),
        ("seen", "seen", iso(at(4))),
        ("claimed", "claimed", "2020-01-01T00:00:00Z"),
    ]
    assert "~2020-01-01" in scenario.cli("history", 99).out


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--filter", "agent:executor"], ["heartbeat"]),
        (["--filter", "task:1.2 -kind:gate"], ["review"]),
        (["--filter", "SEE the"], ["chat"]),
        (["--filter", "kind:chat,note"], ["note", "chat"]),
        (["--since", "1h34m"], ["chat", "gate"]),
    ],
)
def test_filters(scenario, options, expected):
    scenario.spec.learn(at(0), "feeds lie")
    scenario.beat(1)
    scenario.fail(2, task="1.2")
    scenario.say(5, "OVER")
    assert [moment["kind"] for moment in timeline(scenario, *options)] == expected


def test_figures_appear_only_where_the_record_supports_them(scenario):
    assert scenario.cli("history", 1, "--json").json["figures"]["seconds_per_task"] is None
    scenario.spec.tasks["1.4"] = "Ship"
    scenario.commit(0)
    for minute, task in ((10, "1.1"), (20, "1.2"), (40, "1.3")):
        scenario.check(minute, task)
        scenario.commit(minute)
    scenario.beat(40)
    scenario.review(41, "PASS")
    scenario.fail(42, task="1.2")
    scenario.signal(43)
    scenario.signal(48, status="resolved")
    assert scenario.cli("history", 600, "--json").json["figures"]["estimated_remaining_seconds"] is None
    scenario.beat(59)
    assert scenario.cli("history", 60, "--json").json["figures"] == {
        "seconds_per_task": 900,
        "estimated_remaining_seconds": 900,
        "blocked_seconds": 300,
        "tasks_reviewed": 2,
        "passed_first_review": 1,
        "escalations_deferred": 1,
    }
    assert "(estimate)" in scenario.cli("history", 60).out


def test_the_strip_shows_stretches_and_marks(scenario):
    scenario.beat(0)
    scenario.fail(6, 27)
    scenario.signal(41)
    cells = scenario.run(48).history(HistoryQuery(at(48))).overview.cells(4)
    assert [(cell.state, cell.mark) for cell in cells] == [
        ("fresh", "deferral"),
        ("stale", None),
        ("stale", "round"),
        ("blocked", None),
    ]


def test_a_released_hold_keeps_the_time_at_which_it_was_seen(scenario):
    workspace, recorder = scenario.workspace(), Recorder(Journal())

    def watch(minute):
        record(recorder, workspace, at(minute))

    watch(1)
    scenario.signal(5, timestamp=iso(at(2)))
    watch(5)
    scenario.cli("release", 20, "--yes")
    hold = timeline(scenario, "--filter", "kind:signal")[0]
    assert (hold["time"], hold["basis"]) == (iso(at(5)), "seen")


def test_a_written_time_that_fits_before_its_commit_is_kept(scenario):
    scenario.commit(0)
    scenario.fail(2, 6)
    scenario.commit(30)
    events = timeline(scenario, "--filter", "kind:review,gate")
    assert [moment["time"] for moment in events] == [iso(at(minute)) for minute in (2, 2, 6, 6)]


def test_a_repeated_gate_is_not_marked_as_a_round(scenario):
    scenario.fail(1)
    for minute in (10, 11):
        scenario.cli("gate", minute, "--apply")
    assert [moment["mark"] for moment in timeline(scenario, "--filter", "kind:action")] == ["round", None]


def test_a_signals_task_index_names_its_task(scenario):
    scenario.append("signals.jsonl", '{"signal":"HOLD","status":"active","taskIndex":1,"reason":"why"}\n')
    assert [(e["task"], e["text"]) for e in timeline(scenario, "--filter", "task:1.2")] == [
        ("1.2", "HOLD 1.2 why")
    ]


def test_a_written_time_that_cannot_be_true_falls_between_its_neighbours(scenario):
    scenario.say(0, "OVER", text="first")
    scenario.commit(10)
    for text, minute in {"asked": 12, "invented": 500, "answered": 16, "too early": 1}.items():
        scenario.say(minute, "OVER", text=text)
    scenario.commit(30)
    times = [event["time"] for event in timeline(scenario, "--filter", "kind:chat")]
    assert times == [iso(at(minute)) for minute in (0, 12, 14, 16, 30)]


@pytest.mark.parametrize(
    ("signal", "body", "text"),
    [
        ("ACK", "**ACK**: looks right", "ACK looks right"),
        ("DEADLOCK", "DEADLOCK again, and no answer", "DEADLOCK again, and no answer"),
        ("OVER", "**TASK_COMPLETE**\n\n**What**:\n- parsed the feed", "OVER parsed the feed"),
        ("OVER", "---\n\nACKNOWLEDGED", "OVER ACKNOWLEDGED"),
        ("", "", "(no text)"),
    ],
)
def test_a_message_reads_as_what_it_says(scenario, signal, body, text):
    scenario.say(1, signal, text=body)
    assert [event["text"] for event in timeline(scenario, "--filter", "kind:chat")] == [text]


def test_routine_entries_fold_in_the_text_and_stay_whole_in_json(scenario):
    for number in range(9):
        scenario.spec.learn(at(0), f"lesson {number}")
    printed = scenario.cli("history", 1).out
    assert (printed.count("lesson"), "9 notes, the last: learned: lesson 8" in printed) == (1, True)
    assert len(timeline(scenario, "--filter", "kind:note")) == 9


@pytest.mark.parametrize(
    ("rest", "task"),
    [
        ("Reviewer → Coordinator", "Reviewer → Coordinator"),
        ("1.2 audit", "1.2"),
        ("Audit\n- task: T1.3", "1.3"),
    ],
)
def test_a_review_headed_by_its_time_does_not_take_that_for_its_task(scenario, rest, task):
    scenario.write("task_review.md", f"### [2026-03-02 09:05:00] {rest}\n- status: PASS\n")
    assert [(e["task"], e["time"]) for e in timeline(scenario, "--filter", "kind:review")] == [
        (task, iso(at(5)))
    ]


def test_a_chains_job_is_cited_with_its_agent():
    assert Ref("/p/.ccb/agents/coder/jobs.jsonl", 3).label == "coder/jobs.jsonl:3"


def test_the_newest_records_of_a_huge_log_are_still_dated_by_their_commit(scenario):
    beat = '{"type":"control","signal":"ALIVE","from":"spec-executor","reason":"%s"}\n'
    hold = '{"type":"control","signal":"HOLD","status":"active","reason":"the first line"}\n'
    scenario.write("signals.jsonl", hold + "".join(beat % f"{n} {'x' * 2000}" for n in range(1600)), 4)
    scenario.commit(5)
    events = scenario.cli("history", 6, "--json").json["timeline"]
    beats = [event["basis"] for event in events if event["kind"] == "heartbeat"]
    assert (len(beats), beats[0], beats[-1]) == (1600, "unknown", "commit")
    assert [event["basis"] for event in events if event["kind"] == "signal"] == ["commit"]


def on_branches(scenario, *steps):
    """Each step is a branch and the tasks that are checked on it afterwards; or a merge into main."""
    scenario.spec.tasks = {f"1.{n}": f"Part {n}" for n in range(1, 6)}
    scenario.spec.check(at(0))
    scenario.commit(0, "Plan")
    for name in "abc":
        git(scenario.root, "branch", name)
    for minute, step in enumerate(steps, 1):
        branch, *checked = step.split()
        git(scenario.root, "checkout", "main" if branch.startswith("+") else branch)
        if branch.startswith("+"):
            git(scenario.root, "merge", "--no-ff", "--no-commit", "--strategy=ours", branch[1:])
        scenario.spec.checked = set(checked)
        scenario.spec.check(at(minute))
        scenario.commit(minute, f"Step {minute}")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (("main 1.1", "a 1.2", "+a 1.1 1.2"), "checked 1.1, checked 1.2"),
        (("main 1.1", "a 1.2", "a 1.2 1.3", "+a 1.1 1.2 1.3"), "checked 1.1, checked 1.2, checked 1.3"),
        (
            ("main 1.1", "a 1.2", "b 1.3", "+a 1.1 1.2", "+b 1.1 1.2 1.3"),
            "checked 1.1, checked 1.2, checked 1.3",
        ),
        (("main 1.1", "a 1.2 1.3", "+a 1.1 1.2"), "checked 1.1, checked 1.2, checked 1.3, unchecked 1.3"),
        (
            ("main 1.1", "a 1.2", "main 1.3", "+a 1.2 1.3"),
            "checked 1.1, checked 1.2, unchecked 1.1, checked 1.3",
        ),
    ],
    ids=["two branches", "two commits on one", "three branches", "lost in the merge", "really unchecked"],
)
def test_a_branch_unchecks_no_tick_that_it_never_had(scenario, steps, expected):
    on_branches(scenario, *steps)
    ticks = [" ".join(event["text"].split()[:2]) for event in timeline(scenario) if event["kind"] == "task"]
    assert ", ".join(ticks) == expected


def test_a_merge_is_not_the_last_tick(scenario):
    on_branches(scenario, "main 1.1", "a 1.2", "+a 1.1 1.2")
    ticks = scenario.run(4).case.evidence.ticks
    assert [(tick.time, tick.tasks) for tick in ticks] == [(at(1), ("1.1",)), (at(2), ("1.2",))]
