"""Small runs that are easy to misjudge, each of which stands for a kind of fault."""

import json
import os

import pytest

from tests.scenario import at
from tests.writers.documents import pick, runs_at, time_at, verdict_of

NOW, HOUR, DAY = 600, 60, 1440
UNDER_WAY = "- [x] 1.1 Parse the feed\n- [ ] 1.2 Store the items\n- [ ] 1.3 Serve the list\n"
ALL_CHECKED = UNDER_WAY.replace("[ ]", "[x]")
TASKS, STATE, SIGNALS = "tasks.md", ".ralph-state.json", "signals.jsonl"
SETTINGS = "../../.claude/ralph-specum.local.md"
WORKING = "working recent_activity"


def state(**fields):
    return json.dumps({"phase": "execution", "taskIndex": 1, "totalTasks": 3} | fields)


def signal(name, age, sender):
    event = {"type": "control", "signal": name, "from": sender, "task": "1.2", "status": "active"}
    return json.dumps(event | {"timestamp": time_at(NOW - age), "reason": "see the notes"}) + "\n"


def running(age, tasks=UNDER_WAY, **fields):
    return {TASKS: (age, tasks), STATE: (age, state(**fields))}


def runs_with(project, files):
    """`files` has each one's age in minutes and its text, by its path from the run's folder."""
    for name, (age, text) in ({"../.current-spec": (DAY, "feed\n")} | files).items():
        path = (project / "specs/feed" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        os.utime(path, (at(NOW - age).timestamp(),) * 2)
    return runs_at(project, NOW)


VERDICTS = {
    "a slow task": (running(29), WORKING),
    "at the quiet limit": (running(30), "at_risk overdue"),
    "at twice the quiet limit": (running(60), "needs_you stopped"),
    "the pointer has moved on": (running(5 * HOUR) | {"../.current-spec": (HOUR, "search"), "../search/tasks.md": (HOUR, UNDER_WAY)}, "idle quiet"),
    "approval awaited since yesterday": ({STATE: (DAY, '{"phase": "tasks", "awaitingApproval": true}')}, "needs_you state_approval"),
    "approval awaited for months": ({STATE: (90 * DAY, '{"phase": "tasks", "awaitingApproval": true}')}, "idle dormant"),
    "an approval flag older than a tick": ({TASKS: (2, UNDER_WAY), STATE: (3 * HOUR, '{"phase": "design", "awaitingApproval": true}')}, WORKING),
    "an old heartbeat and a new tick": (running(2) | {SIGNALS: (4 * HOUR, signal("ALIVE", 4 * HOUR, "spec-executor"))}, WORKING),
    "a parallel task takes notes": (running(45) | {".progress-task-2.md": (1, "Half way.\n")}, WORKING),
    "the task's own file is edited": (running(45, UNDER_WAY.replace("items\n", "items\n  - **Files**: `store.py`\n")) | {"../../store.py": (1, "pass\n")}, WORKING),
    "a later task's file is edited": (running(45, UNDER_WAY + "  - **Files**: `serve.py`\n") | {"../../serve.py": (1, "pass\n")}, "at_risk overdue"),
    "only the counter moves": ({TASKS: (5 * HOUR, UNDER_WAY), STATE: (1, state(globalIteration=40))}, "at_risk no_progress"),
    "the last attempt": (running(2, taskIteration=4, maxTaskIterations=4), WORKING),
    "past the last attempt": (running(45, taskIteration=5, maxTaskIterations=4), "needs_you state_limit"),
    "just after the last tick": (running(2, ALL_CHECKED, taskIndex=3), "working finishing"),
    "long after the last tick": (running(3 * HOUR, ALL_CHECKED, taskIndex=3), "done all_tasks_checked"),
    "the state counts more tasks": (running(3 * HOUR, ALL_CHECKED, taskIndex=3, totalTasks=8), "unknown counts_disagree"),
    "only a checklist is open": ({TASKS: (3 * HOUR, ALL_CHECKED + "\n## Sign-off\n\n- [ ] Somebody has tried it\n")}, "done all_tasks_checked"),
    "a completed state and no tasks": ({STATE: (3 * HOUR, '{"phase": "completed"}')}, "done all_tasks_checked"),
    "the spec falls short": (running(6) | {SIGNALS: (3, signal("SPEC-DEFICIENCY", 3, "coordinator"))}, "needs_you spec_deficiency"),
    "a decorated DEADLOCK": (running(6) | {"chat.md": (3, f"### [{time_at(NOW - 3)}] Reviewer → Human\n**Task**: 1.2\n**Signal**: ⛔ **DEADLOCK**\n")}, "needs_you chat_deadlock"),
    "a DEADLOCK in a bad line": (running(6) | {SIGNALS: (3, signal("DEADLOCK", 3, "reviewer").replace("notes", '"notes"'))}, "unknown unreadable"),
    "a heartbeat in a bad line": (running(6) | {SIGNALS: (3, signal("ALIVE", 3, "executor").replace("notes", '"notes"'))}, WORKING),
}  # fmt: skip


@pytest.mark.parametrize(("files", "verdict"), VERDICTS.values(), ids=VERDICTS)
def test_the_verdict(tmp_path, files, verdict):
    assert verdict_of(runs_with(tmp_path, files)["feed"]) == verdict


FINDINGS = {
    "state_outdated": {TASKS: (2, UNDER_WAY), STATE: (3 * HOUR, '{"phase": "design", "awaitingApproval": true}')},
    "open_subtasks": running(2, ALL_CHECKED + "  - [ ] 1.3.1 Page it\n", taskIndex=3) | {SETTINGS: (DAY, "---\n---\n")},
    "tasks_not_recognised": {TASKS: (2, "| Step | What |\n|---|---|\n| 1 | Parse the feed |\n")},
}  # fmt: skip


@pytest.mark.parametrize(("code", "files"), FINDINGS.items(), ids=FINDINGS)
def test_the_finding(tmp_path, code, files):
    assert [finding["code"] for finding in runs_with(tmp_path, files)["feed"]["findings"]] == [code]


FIRST, LAST = "- [x] 1.1 Parse\n", "- [ ] 1.3 Serve\n"
TASK_LISTS = {
    "numbered boxes": "1. [x] 1.1 Parse\n2. [ ] 1.2 Store\n3) [ ] 1.3 Serve\n",
    "headings": "### Task 1.1: Parse ✓\n### Task 1.2: Store\n### Task 1.3: Serve\n## Review\n- [x] It is in order\n",
    "emphasis": f"{FIRST}- [ ] **1.2 Store**\n{LAST}",
    "an empty box": f"{FIRST}- [] 1.2 Store\n{LAST}",
    "a capital X": f"- [X] 1.1 Parse\n- [ ] 1.2 Store\n{LAST}",
    "a box with another mark": f"{FIRST}- [~] 1.2 Store\n{LAST}",
    "a doubled box": f"- [x] {FIRST}- [ ] 1.2 Store\n{LAST}",
    "a stray indent": f"{FIRST} - [ ] 1.2 Store\n   - **Do**: write them\n{LAST}",
    "a fence left open": f"{FIRST}```sh\npytest\n- [ ] 1.2 Store\n{LAST}",
    "nested fences": f"{FIRST}  ```md\n  ```sh\n  pytest\n  ```\n- [ ] 1.2 Store\n{LAST}",
    "a fence inside a longer one": f"{FIRST}````\n```\n- [x] 1.1 An example\n```\n````\n- [ ] 1.2 Store\n{LAST}",
    "boxes in a fence": f"{FIRST}  ```\n- [x] Tests pass\n  ```\n- [ ] 1.2 Store\n{LAST}",
    "a wrong total in front matter": f"---\ntotal_tasks: 9\n---\n{FIRST}- [ ] 1.2 Store\n{LAST}",
}


@pytest.mark.parametrize("text", TASK_LISTS.values(), ids=TASK_LISTS)
def test_the_same_three_tasks_however_they_are_written(tmp_path, text):
    expected = {"done": 1, "total": 3, "current.id": "1.2", "current.title": "Store"}
    assert pick(runs_with(tmp_path, running(2, text))["feed"]["tasks"], expected) == expected


@pytest.mark.parametrize(
    ("names", "stage"),
    [
        ("research", "research"),
        ("research requirements", "requirements"),
        ("research requirements design", "design"),
    ],
)
def test_with_no_state_the_planning_files_give_the_stage(tmp_path, names, stage):
    run = runs_with(tmp_path, {f"{name}.md": (HOUR, "# Feed\n") for name in names.split()})["feed"]
    assert (run["phase"], run["stage"]) == (None, stage)


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"../_archive/notes.md": (DAY, "Shelved.\n")}, ["feed"]),
        ({"../../web/specs/theme/tasks.md": (2, UNDER_WAY)}, ["feed"]),
        (
            {
                "../../web/specs/theme/tasks.md": (2, UNDER_WAY),
                SETTINGS: (DAY, "---\nspecs_dirs:\n  - specs # the main ones\n\n  - web/specs\n---\n"),
            },
            ["feed", "theme"],
        ),
    ],
    ids=["an archive", "a folder that no settings name", "a YAML list with a comment"],
)
def test_which_folders_are_runs(tmp_path, files, names):
    assert sorted(runs_with(tmp_path, running(2) | files)) == names
