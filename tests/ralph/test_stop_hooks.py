"""What each plugin's stop hook obeys."""

import json

import pytest

from tests.scenario import STARTER_CHAT, cli

HARNESSES = RALPH, SMART, CODEX, SPECKIT = ("ralphharness", "smart-ralph", "codex", "speckit")
ALL, NONE = set(HARNESSES), set()
PLUGINS = {
    RALPH: ["ralphharness"],
    SMART: ["ralph-specum"],
    CODEX: ["ralph-specum", "ralph-specum-codex"],  # its hook obeys neither
    SPECKIT: ["ralph-speckit"],
}
STATE = {"phase": "execution", "taskIndex": 1, "totalTasks": 2}
OPEN, CHECKED = "- [x] 1.1 Parse\n- [ ] 1.2 Store\n", "- [x] 1.1 Parse\n- [x] 1.2 Store\n"
QUICK = {"phase": "design", "quickMode": True}
MESSAGE = "### [2026-03-02 09:00:00] External-Reviewer → Spec-Executor\n"


def signal(name="HOLD", status="active"):
    return json.dumps({"type": "control", "signal": name, "task": "1.2", "status": status}) + "\n"


def fixes(attempts=1, *tasks):
    return {"fixTaskMap": {"1.2": {"attempts": attempts, "fixTaskIds": tasks}}}


def front_matter(*lines, end="\n"):
    return end.join(("---", *lines, "---", ""))


def plant(root, harness, state=STATE, pointer="feed\n", settings=None, specs="specs", **texts):
    """A run as `harness` keeps it, with `state` laid over one that is under way. None leaves a file out."""
    speckit = harness == SPECKIT
    folder = f"{'.specify/specs' if speckit else specs}/feed"
    files = {
        ".specify/.current-feature" if speckit else f"{specs}/.current-spec": pointer,
        **{f".claude/{plugin}.local.md": settings for plugin in PLUGINS[harness]},
        f"{folder}/.{'speckit' if speckit else 'ralph'}-state.json": state and json.dumps(STATE | state),
        f"{folder}/tasks.md": texts.get("tasks", OPEN),
        f"{folder}/signals.jsonl": texts.get("signals"),
        f"{folder}/chat.md": texts.get("chat"),
    }
    for name, text in files.items():
        if text is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.encode())
    return root


def continues(project, *options):
    return cli("why", project, "--run", "feed", "--json", *options).json["will_the_loop_continue"][
        "continues"
    ]


# How the run differs from one that is under way, and the harnesses whose loop then stops.
CASES = {
    "under way": ({}, NONE),
    "no pointer": ({"pointer": None}, ALL),
    "an empty pointer": ({"pointer": "\n"}, ALL),
    "a pointer to another run": ({"pointer": "search\n"}, ALL),
    "a pointer with spaces around it": ({"pointer": " feed \r\n"}, NONE),
    "a pointer that is a path": ({"pointer": "./specs/feed"}, {SPECKIT}),
    "a path without its dot": ({"pointer": "specs/feed"}, ALL),
    "no state": ({"state": None}, ALL),
    "enabled": ({"settings": front_matter("enabled: true")}, NONE),
    "disabled": ({"settings": front_matter("enabled: false")}, ALL - {CODEX}),
    "disabled in quotes": ({"settings": front_matter('enabled: "False"')}, ALL - {CODEX}),
    "disabled with CRLF": ({"settings": front_matter("enabled: false", end="\r\n")}, NONE),
    "disabled below the front matter": ({"settings": front_matter() + "enabled: false\n"}, NONE),
    "moved specs": ({"specs": "plans", "settings": front_matter('specs_dirs: ["./gone", "./plans"]')}, {CODEX}),
    "moved by a list of lines": ({"specs": "plans", "settings": front_matter("specs_dirs:", "  - ./plans")}, ALL - {SPECKIT}),
    "one iteration left": ({"state": {"globalIteration": 99}}, NONE),
    "the default iteration limit": ({"state": {"globalIteration": 100}}, ALL - {CODEX}),
    "a lower iteration limit": ({"state": {"globalIteration": 7, "maxGlobalIterations": 7}}, ALL - {CODEX}),
    "one fix left": ({"state": fixes(2, "1.2.1", "1.2.1.1")}, NONE),
    "the fix limit": ({"state": fixes(3)}, {RALPH}),
    "a higher fix limit": ({"state": fixes(3) | {"maxFixTasksPerOriginal": 4}}, NONE),
    "the fix depth limit": ({"state": fixes(1, "1.2.1.1.1")}, {RALPH}),
    "the fix limit of a checked task": ({"state": {"fixTaskMap": {"1.1": {"attempts": 3}}}}, {RALPH}),
    "too many attempts": ({"state": {"taskIteration": 9}}, NONE),
    "an open breaker": ({"state": {"circuitBreaker": {"state": "open"}}}, NONE),
    "awaiting approval": ({"state": {"awaitingApproval": True}}, ALL - {SPECKIT}),
    "planning": ({"state": {"phase": "design"}}, ALL),
    "no phase": ({"state": {"phase": None}}, ALL),
    "planning in quick mode": ({"state": QUICK}, {CODEX, SPECKIT}),
    "quick mode skips approval and signals": ({"state": QUICK | {"awaitingApproval": True}, "signals": signal()}, {CODEX, SPECKIT}),
    "quick mode obeys the iteration limit": ({"state": QUICK | {"globalIteration": 100}}, ALL),
    "quick mode in execution obeys approval": ({"state": {"quickMode": True, "awaitingApproval": True}}, ALL - {SPECKIT}),
    "all counted and checked": ({"state": {"taskIndex": 2}, "tasks": CHECKED}, ALL),
    "all checked and not yet counted": ({"tasks": CHECKED}, NONE),
    "all counted, with a box open": ({"state": {"taskIndex": 2}}, ALL - {SMART}),
    "all counted, with a sub-item open": ({"state": {"taskIndex": 2}, "tasks": CHECKED + "  - [ ] Tidy\n"}, ALL - {SMART}),
    "a count of none": ({"state": {"taskIndex": 0, "totalTasks": 0}}, ALL),
    **{f"a {name} signal": ({"signals": signal(name)}, {RALPH}) for name in ("HOLD", "PENDING", "URGENT", "DEADLOCK")},
    "a hold resolved by a later line": ({"signals": signal() + signal(status="resolved")}, {RALPH}),
    "a hold resolved in place": ({"signals": signal(status="resolved")}, NONE),
    "a signal with another status": ({"signals": signal("DEADLOCK", "escalation")}, NONE),
    "a signal in lower case": ({"signals": signal("hold")}, NONE),
    "a signal that does not block": ({"signals": signal("INTENT-FAIL")}, NONE),
    "a hold in a comment": ({"signals": f"# {signal()}"}, NONE),
    "a hold before a bad line": ({"signals": f"{signal()}oops\n"}, {RALPH}),
    "a hold after a bad line": ({"signals": f"oops\n{signal()}"}, NONE),
    **{f"a {name} marker": ({"chat": f"{MESSAGE}[{name}]\n"}, {RALPH}) for name in ("HOLD", "PENDING", "URGENT", "DEADLOCK")},
    "the template's marker": ({"chat": STARTER_CHAT}, {RALPH}),
    "a marker with CRLF": ({"chat": f"{MESSAGE}[HOLD]\r\n"}, NONE),
    "a hold that is no marker": ({"chat": f"{MESSAGE}**Signal**: HOLD\n"}, NONE),
}  # fmt: skip


@pytest.mark.parametrize(("differences", "stopped"), CASES.values(), ids=CASES)
def test_whose_loop_stops(tmp_path, differences, stopped):
    projects = {harness: plant(tmp_path / harness, harness, **differences) for harness in HARNESSES}
    answers = {harness: continues(project, "--harness", harness) for harness, project in projects.items()}
    assert answers == {harness: harness not in stopped for harness in HARNESSES}


@pytest.mark.parametrize(
    ("state", "answer"),
    [(STATE, True), ({"awaitingApproval": True}, False), ({"globalIteration": 100}, None)],
)
def test_with_no_clue_to_the_harness_only_what_all_agree_on_is_answered(tmp_path, state, answer):
    assert continues(plant(tmp_path, SMART, state)) is answer


PROTOTYPE = {"activePrototypes": {"cache": {"status": "building"}}}
COUNTED = {"taskIndex": 2}


@pytest.mark.parametrize(
    ("state", "answer"),
    [
        (QUICK | {"quickAuthorization": {"source": "--quick"}}, True),
        (QUICK | {"quickAuthorization": {}}, False),
        (QUICK | {"quickAuthorization": None}, False),
        (QUICK | {"activePrototypes": {}}, False),
        ({"activePrototypes": {}}, True),
        (COUNTED | {"activePrototypes": []}, False),
        (COUNTED | PROTOTYPE, True),
        (COUNTED | {"activePrototypes": ["cache"]}, True),
        (PROTOTYPE, None),
        (PROTOTYPE | {"awaitingApproval": True}, None),
        (PROTOTYPE | {"phase": "design"}, None),
        (PROTOTYPE | {"globalIteration": 100}, False),
    ],
)
def test_smart_ralphs_newer_hook_is_known_by_its_keys(tmp_path, state, answer):
    assert continues(plant(tmp_path, SMART, state, tasks=CHECKED), "--harness", SMART) is answer


def test_quick_mode_with_no_sign_of_the_version_says_what_it_assumes(tmp_path):
    why = cli("why", plant(tmp_path, SMART, QUICK), "--harness", SMART)
    assert "quickAuthorization" in why.out


def test_a_run_is_not_done_while_a_prototype_is_active(scenario):
    scenario.spec.reviewed = False
    scenario.check(1)
    scenario.state(1, **PROTOTYPE)
    assert [scenario.status(minute)["cause"] for minute in (5, 200)] == ["finishing", "stopped"]
    assert "prototype_active" in scenario.codes(200)


def test_a_hold_promises_nothing_of_a_hook_that_is_busy_with_a_prototype(scenario):
    def hold():
        return scenario.cli("hold", 2, "--reason", "wait", "--dry-run", "--harness", SMART)

    scenario.state(1, **PROTOTYPE)
    assert (hold().status, "cannot be told" in hold().err) == (0, True)
    scenario.check(1)
    scenario.state(1, **PROTOTYPE)
    assert (hold().status, "prototype" in hold().err) == (3, True)
