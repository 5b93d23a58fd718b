"""Plain plans, which need no plugin: their commands are files in the project."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.real_agents.rig.claude import Claude
from tests.real_agents.rig.model import Call, Model, bash
from tests.real_agents.rig.processes import ending_all_descendants
from tests.real_agents.rig.sandbox import NEEDS_PERMISSION, Sandbox
from tests.real_agents.rig.waiting import until
from tests.real_agents.rig.watcher import Watcher

CHANGE, FEATURE = "openspec/changes/basket", "specs/001-basket"
TASKS = "- [ ] T001 Add an item\n- [ ] T002 Remove one\n"


@pytest.fixture
def begin(tmp_path_factory, pytestconfig):
    with closing(Model()) as model, ending_all_descendants():
        sandbox = Sandbox(tmp_path_factory.mktemp("s"), model.url)

        def start(folder, command):
            files = {f"{folder}/tasks.md": TASKS, f"{folder}/spec.md": "A basket.\n"}
            sandbox.commit("Plan the basket", files | {f".claude/commands/{command}.md": "Do the tasks.\n"})
            watch, claude = Watcher(sandbox), Claude(sandbox, model, pytestconfig.getoption("--plugin-dir"))

            def tick(task):
                file = {"file_path": str(sandbox.project / folder / "tasks.md")}
                claude.runs(Call("Read", file))
                claude.runs(Call("Edit", file | {"old_string": f"[ ] {task}", "new_string": f"[x] {task}"}))

            return SimpleNamespace(watch=watch, claude=claude, tick=tick)

        yield start


def test_a_change_that_is_applied_alerts_for_a_prompt_and_when_done(begin):
    plan = begin(CHANGE, "opsx/apply")
    plan.claude.is_told("/opsx:apply basket")
    plan.watch.sees("working", executor="working")
    plan.claude.replies(bash(NEEDS_PERMISSION))
    plan.watch.alerts_next("agent_waiting", after=30)
    plan.claude.is_permitted()
    plan.tick("T001")
    plan.tick("T002")
    plan.watch.alerts_next("done")


def test_a_change_that_is_archived_with_a_box_open_raises_no_alert(begin):
    plan = begin(CHANGE, "opsx/apply")
    plan.claude.is_told("Do the first task")
    plan.tick("T001")
    plan.watch.sees("working", executor="working")
    archive = "openspec/changes/archive"
    plan.claude.runs(bash(f"mkdir {archive} && mv {CHANGE} {archive}/2026-03-02-basket && sleep 3"))
    plan.claude.runs(bash(f"mkdir {CHANGE}-2 && echo '- [ ] Empty it' > {CHANGE}-2/tasks.md"))
    until(lambda: plan.watch.changes[-1]["name"] == "basket-2", "the next change to be listed")
    assert plan.watch.alerts == []


def test_a_feature_whose_session_is_killed_needs_a_person(begin):
    plan = begin(FEATURE, "speckit.implement")
    plan.claude.is_told("/speckit.implement")
    plan.watch.sees("working", executor="working")
    plan.tick("T001")
    plan.claude.is_killed()
    plan.watch.alerts_next("agent_gone")
