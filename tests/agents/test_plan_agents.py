"""A session is a plain plan's executor by its command or by its ticks, and by nothing else."""

import json
import shutil

import pytest

from tests.project import Project
from tests.scenario import Scenario, at
from tests.writers.claude import ClaudeSession
from tests.writers.codex import CodexSession

LIST = "- [x] T001 Draw\n- [ ] T002 Colour\n"
MAP, KEY = "openspec/changes/map/tasks.md", "openspec/changes/key/tasks.md"
ZOOM, LEGEND = "specs/002-zoom/tasks.md", ".kiro/specs/legend/tasks.md"
TICK = {"old_string": "- [ ] T002", "new_string": "- [x] T002"}


@pytest.fixture
def project(tmp_path):
    """It has a ralph run too, to which an agent that names no run would fall."""
    files = dict.fromkeys((MAP, KEY, ZOOM, LEGEND, "specs/001-pan/tasks.md", ".specify/x"), LIST)
    return Project(Scenario(tmp_path / "atlas").root, files)


@pytest.fixture
def claude(project, config_dir, spawn):
    return ClaudeSession(config_dir / "claude", project.root, spawn())


def executors(project):
    runs = project.runs(5).items()
    return [
        name + "~" * a["inferred"] for name, run in runs for a in run["agents"] if a["role"] == "executor"
    ]


def chat(session):
    return session.prompt(1, "Have a look")


CLAUDE = {
    "a command names it": (lambda c: c.command(1, "opsx:apply", "map"), ["map"]),
    "by its path": (lambda c: c.command(1, "openspec:apply", "@openspec/changes/key/"), ["key"]),
    "a skill": (lambda c: chat(c).use(2, "Skill", skill="openspec-apply-change", args="map"), ["map"]),
    "it asks the tool": (lambda c: c.command(1, "opsx:apply").use(2, "Bash", command='openspec status --change "key"'), ["key~"]),
    "it reads the list": (lambda c: c.command(1, "speckit.implement", "go on").use(2, "Read", file_path=ZOOM), ["002-zoom~"]),
    "with a hyphen": (lambda c: c.command(1, "speckit-implement").use(2, "Edit", file_path=ZOOM, **TICK), ["002-zoom"]),
    "it names none of several": (lambda c: c.command(1, "opsx:apply"), []),
    "it names none, and there is one": (lambda c: c.command(1, "kiro:spec-impl"), ["legend~"]),
    "its change was archived": (lambda c: c.command(1, "kiro:spec-impl").use(2, "Read", file_path=".kiro/specs/old/tasks.md"), []),
    "it glances at another": (lambda c: c.command(1, "opsx:apply", "map").use(2, "Read", file_path=KEY), ["map"]),
    "it ticks": (lambda c: chat(c).use(2, "Edit", file_path=LEGEND, **TICK), ["legend"]),
    "among several edits": (lambda c: chat(c).use(2, "MultiEdit", file_path=MAP, edits=[TICK]), ["map"]),
    "with sed": (lambda c: chat(c).use(2, "Bash", command=rf"sed -i 's/\[ \] T002/[x] T002/' {ZOOM}"), ["002-zoom"]),
    "its subagent ticks": (lambda c: chat(c).delegate(2, "Colour it", "general-purpose").use(3, "Edit", file_path=MAP, **TICK), ["map"]),
    "it ticks another": (lambda c: c.command(1, "opsx:apply", "map").use(2, "Edit", file_path=KEY, **TICK), ["key"]),
    "after /clear": (lambda c: c.command(1, "opsx:apply", "map").end_turn(2).clear(3, "second"), ["map~"]),
    "it counts the ticks": (lambda c: chat(c).use(2, "Bash", command=rf"grep -c '\[x\]' {ZOOM}"), []),
    "it rewords a task": (lambda c: chat(c).use(2, "Edit", file_path=MAP, old_string="[x] Draw", new_string="[x] Trace"), []),
    "it ticks a checklist": (lambda c: chat(c).use(2, "Edit", file_path="specs/002-zoom/checklists/ux.md", **TICK), []),
    "it proposes": (lambda c: c.command(1, "opsx:propose", "map").use(2, "Write", file_path=MAP, content="- [ ] A"), []),
    "with a box checked": (lambda c: c.command(1, "opsx:propose").use(2, "Write", file_path=MAP, content="- [x] A"), []),
    "it writes of boxes": (lambda c: chat(c).use(2, "Write", file_path=MAP, content="Mark each [x]\n- [ ] A"), []),
    "it rewrites the list": (lambda c: chat(c).use(2, "Write", file_path=MAP, content="- [x] A"), ["map"]),
    "it goes on to propose": (lambda c: c.command(1, "opsx:apply", "map").command(2, "opsx:propose", "key"), []),
    "a ralph executor": (lambda c: c.command(1, "ralphharness:implement").use(2, "Read", file_path=ZOOM), ["feed~"]),
}  # fmt: skip


@pytest.mark.parametrize(("story", "expected"), CLAUDE.values(), ids=CLAUDE)
def test_what_ties_claude_code(project, claude, story, expected):
    story(claude)
    assert executors(project) == expected


CODEX = {
    "a skill": (lambda c: c.prompt(1, "Use $openspec-apply-change map"), ["map"]),
    "a prompt": (lambda c: c.prompt(1, "/prompts:speckit.implement").shell(2, f"cat {ZOOM}"), ["002-zoom~"]),
    "a tick": (lambda c: chat(c).patch(2, KEY, lines="-- [ ] T002\n+- [x] T002"), ["key"]),
    "a new task": (lambda c: chat(c).patch(2, KEY, lines=" - [x] T001\n+- [ ] T003"), []),
}


@pytest.mark.parametrize(("story", "expected"), CODEX.values(), ids=CODEX)
def test_what_ties_codex(project, config_dir, story, expected):
    story(CodexSession(config_dir / "codex", project.root))
    assert executors(project) == expected


VERDICTS = {
    "recent_activity": (lambda c: c.call(4, "Bash", command="make"), 15),
    "agent_waiting": (lambda c: c.ask_permission(2, "Bash", command="make"), 5),
    "agent_stopped": (lambda c: c.end_turn(2), 5),
    "agent_gone": (lambda c: c.kill(), 5),
    "agent_limited": (lambda c: c.hit_limit(2, "7pm (UTC)", resets=600), 5),
    "agent_retrying": (lambda c: c.retry(2), 5),
    "stopped": (lambda c: c, 70),
}


@pytest.mark.parametrize("cause", VERDICTS)
def test_its_agent_decides_for_that_plan_alone(project, claude, cause):
    story, minute = VERDICTS[cause]
    story(claude.command(1, "opsx:apply", "map"))
    causes = project.causes(minute)
    assert (causes["map"], causes["key"]) == (cause, "quiet" if minute > 10 else "recent_activity")


def test_a_tick_is_found_in_the_middle_of_a_long_transcript(project, claude):
    def talks(minute):
        for _ in range(200):
            claude.reply(minute, "Words. " * 1000)

    chat(claude)
    talks(1)
    claude.use(2, "Edit", file_path=MAP, **TICK)
    talks(3)
    claude.end_turn(3).prompt(4, "Go on")
    records = map(json.loads, claude.path.read_text().splitlines())
    claude.path.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records))
    assert executors(project) == ["map"]


def test_two_plans_can_be_live_at_once(project, claude, config_dir, spawn):
    claude.command(1, "opsx:apply", "map").kill()
    other = ClaudeSession(config_dir / "claude", project.root, spawn(), name="other")
    other.command(1, "opsx:apply", "key").end_turn(2)
    causes = project.causes(5)
    assert (causes["map"], causes["key"]) == ("agent_gone", "agent_stopped")


def test_it_is_done_at_its_last_tick(project, claude):
    claude.command(1, "opsx:apply", "map").end_turn(2)
    project.write(2, MAP, LIST.replace("[ ]", "[x]"))
    assert project.causes(3)["map"] == "all_tasks_checked"


def test_a_plan_that_went_on_without_its_agent_is_idle_again(project, claude):
    claude.command(1, "opsx:apply", "map").exit(2)
    project.write(30, MAP, LIST + "- [ ] T003 Print\n")
    assert project.causes(200)["map"] == "quiet"


@pytest.mark.parametrize(("moved_to", "left"), [("archive/2026-03-02-map", []), ("../../lost", ["vanished"])])
def test_a_live_change_may_go_only_to_the_archive(project, claude, moved_to, left):
    claude.command(1, "opsx:apply", "map")
    workspace, changes = project.workspace(), project.root / "openspec/changes"
    workspace.read_once(at(2))
    (changes / "archive").mkdir()
    shutil.move(changes / "map", changes / moved_to)
    assert [run.conclusion.cause for run in workspace.read_once(at(3)).runs if run.name == "map"] == left
