"""An open box is a task or a finding. It never vanishes."""

import pytest

from reviewtop.formats.ralph.parse.tasks import parse_tasks

DONE = "- [x] 1.1 Parse\n"
FIELDS = "\n  - **Do**: the work\n"


def listed(text):
    return [(task.id, task.title, task.done) for task in parse_tasks(text, "tasks.md").tasks]


def finished(scenario, text):
    scenario.write("tasks.md", DONE + text + "\n")
    scenario.drop_state()
    return scenario.status(60)


@pytest.mark.parametrize(
    "task_id", ["3T.1", "2b.4", "E2E.3", "V7.FIX.2", "G-04.2", "M2B-FIX", "T7-T9", "VE2.1a"]
)
def test_a_run_is_not_done_with_such_an_id_open(scenario, task_id):
    status = finished(scenario, f"- [ ] {task_id} Store")
    assert (status["attention"], status["tasks"]["current"]["id"]) == ("idle", task_id)


@pytest.mark.parametrize("written", ["**6. Store**", "6. Store", "6) Store", "**6.** Store", "Task 6: Store"])
def test_a_plain_number_is_an_id_if_it_is_punctuated_as_one(written):
    assert listed(f"- [ ] {written}\n") == [("6", "Store", False)]


@pytest.mark.parametrize("task_id", ["TYPES-FIX", "GAP.END", "US-3"])
def test_a_word_in_capitals_is_an_id_if_what_follows_is_a_task(task_id):
    assert listed(f"- [ ] {task_id} Store{FIELDS}")[0][0] == task_id
    assert listed(f"- [ ] {task_id} [VERIFY] Store\n")[0][0] == task_id
    assert listed(f"- [ ] {task_id} holds\n")[0][0] == ""


@pytest.mark.parametrize(
    "item", ["3 pages load", "AC-2: it loads", "E2E suite passes", "UTF-8 is kept", "95% covered"]
)
def test_a_checklist_item_has_no_id(scenario, item):
    assert finished(scenario, f"## Acceptance\n- [ ] {item}")["attention"] == "done"


def test_a_task_without_an_id_is_no_mere_checklist_item(scenario):
    assert finished(scenario, f"- [ ] Store the items{FIELDS}")["attention"] == "idle"


@pytest.mark.parametrize(
    "start",
    [
        *(f"- [{mark}] 1.2" for mark in (">", "*", "o", "_", "\xa0", "\u200b", "\t", "⏳", "WIP", "todo", "IN PROGRESS")),
        *("- 1.2 [ ]", "- **1.2** [ ]", "- 1.2: [ ]", "1.2 [ ]", "-[ ] 1.2", "[ ] 1.2", "-\xa0[ ]\xa01.2"),
        *("- \\[ \\] 1.2", "- **[ ]** 1.2", "- [ ]* 1.2", "- ☐ 1.2", "- ⬜ 1.2", "• [ ] 1.2", "\ufeff- [ ] 1.2"),
    ],
)  # fmt: skip
def test_an_open_box_however_it_is_written(start):
    assert listed(f"{DONE}{start} Store\n")[1:] == [("1.2", "Store", False)]


@pytest.mark.parametrize(
    "start",
    ["-[x] 1.2", "- 1.2 [x]", "- [✅] 1.2", "- [DONE] 1.2", "- [x]  ] 1.2", "- [x].\\] 1\\.2", "- ☑ 1.2"],
)
def test_a_checked_one(start):
    assert listed(f"{start} Store\n") == [("1.2", "Store", True)]


@pytest.mark.parametrize(
    "line",
    [
        "- [P] 1.2 may run beside 1.3",
        "- [1] A source",
        "[x]: https://example.invalid",
        "- 1.2 [P] Store",
        "- ☑ fast",
    ],
)
def test_what_is_no_box(line):
    assert listed(f"{line}\n") == []


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("- [x] T1 Parse\n\n  - [ ] T2 Store\n  - [ ] T3 Serve", ["T1", "T2", "T3"]),
        (f"{DONE}## More\n    - [ ] V1 Check", ["1.1", "V1"]),
        (f"{DONE}  - [ ] V1 Check\n    - Verify: make", ["1.1", "V1"]),
        ("- [x] T1 Parse\n  - [ ] T1.1 A part\n  - [ ] T1.2 Another", ["T1"]),
        (f"{DONE}- [ ] 1.2 Check\n  - [ ] 1.1 works", ["1.1", "1.2"]),
    ],
)
def test_an_indented_box_is_a_task_unless_it_is_part_of_one(text, ids):
    assert [task_id for task_id, *_ in listed(text + "\n")] == ids


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("> - [ ] 1.2 Store", "warning"),
        ("| 1.2 | Store | [ ] |", "warning"),
        ("```\n- [ ] 1.2 Store\n```", "warning"),
        ("### [ ] 1.2 Store", "warning"),
        ("## Later\n    - [ ] Store", "note"),
        ("  - [ ] Tidy up", "note"),
        ("- [ ] 1.2 Store\n  - [ ] Tidy up", None),
        ("  ```\n  - [ ] In a pull request's text\n  ```", None),
        ("Write a task as `- [ ] 1.2 Title`, and return [] or x[ ].", None),
    ],
)
def test_an_open_box_that_is_not_counted_is_named(scenario, text, severity):
    findings = finished(scenario, text)["findings"]
    assert [f["severity"] for f in findings if f["code"] == "box_not_counted"] == [severity] * bool(severity)
