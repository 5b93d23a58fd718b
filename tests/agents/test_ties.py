"""Which run a session works on, and in which role. The pointer names `feed`, so a tie to `search` takes evidence."""

import pytest

from tests.scenario import Scenario
from tests.writers.claude import NEWER, OLDER, ClaudeSession
from tests.writers.codex import CodexSession
from tests.writers.documents import runs_at

FEEDBACK = "Continue spec: search (Task 2/3, Iter 4)\n\nPath: ./specs/search | Index: 1"
TASK = "Spec: search\nPath: ./specs/search/\nTask index: 2"
TASKS, REVIEWS = "specs/search/tasks.md", "specs/search/task_review.md"
IMPLEMENT = "ralphharness:implement"


@pytest.fixture
def project(tmp_path):
    Scenario(tmp_path / "shop", "search")
    return Scenario(tmp_path / "shop", "feed").root


@pytest.fixture
def claude(project, config_dir, spawn):
    return lambda version=NEWER: ClaudeSession(config_dir / "claude", project, spawn(), version)


def ties(project):
    """Each agent's run and role, with ~ where either is a guess."""
    return [
        f"{name} {agent['role']}{' ~' * agent['inferred']}"
        for name, run in runs_at(project, 5).items()
        for agent in run["agents"]
    ]


def chat(session):
    return session.prompt(1, "Have a look around")


CLAUDE = {
    "a command names the run": (lambda c: c.command(1, IMPLEMENT, "search --quick"), "search executor"),
    "a command names none": (lambda c: c.command(1, IMPLEMENT), "feed executor ~"),
    "a command that drives nothing": (lambda c: c.command(1, "ralphharness:status", "search"), "feed None ~"),
    "another plugin's command": (lambda c: c.command(1, "tidy:implement", "search"), "feed None ~"),
    "a reply credits the command": (lambda c: chat(c).reply(2, attributionSkill=IMPLEMENT), "feed executor ~"),
    "the hook names the run": (lambda c: c.command(1, IMPLEMENT).hook_continues(2, FEEDBACK), "search executor"),
    "the hook in quick mode": (lambda c: c.command(1, "ralph-specum:start").hook_continues(2, "Continue spec phase: design for search."), "search executor"),
    "the hook gives no role": (lambda c: chat(c).hook_continues(2, FEEDBACK), "search None"),
    "the hook, and an edit of tasks.md": (lambda c: chat(c).hook_continues(2, FEEDBACK).use(3, "Edit", file_path=TASKS), "search executor ~"),
    "a task for spec-executor": (lambda c: chat(c).delegate(2, TASK), "search executor"),
    "it moves on to another run": (lambda c: c.command(1, IMPLEMENT, "feed").hook_continues(2, FEEDBACK), "search executor"),
    "a new command ends the old tie": (lambda c: chat(c).hook_continues(2, FEEDBACK).command(3, IMPLEMENT), "feed executor ~"),
    "a read does not move it": (lambda c: c.command(1, IMPLEMENT, "search").use(2, "Read", file_path="specs/feed/tasks.md"), "search executor"),
    "a write outranks a later read": (lambda c: chat(c).use(2, "Write", file_path=TASKS).use(3, "Bash", command="cat specs/feed/tasks.md"), "search None ~"),
    "a tool's output is no evidence": (lambda c: c.command(1, IMPLEMENT, "feed").call(2, "Grep").result(2, f"Stop hook feedback:\n{FEEDBACK}"), "feed executor"),
    "a reviewer that the hook sends on": (lambda c: chat(c.started_as("ralphharness:external-reviewer")).hook_continues(2, FEEDBACK), "search reviewer"),
    "a prompt names the reviewer": (lambda c: c.prompt(1, "Be the external-reviewer"), "feed reviewer ~"),
    "it runs the reviewer": (lambda c: chat(c).delegate(2, TASK, "ralphharness:external-reviewer"), "search reviewer ~"),
    "it writes reviews": (lambda c: chat(c).use(2, "Edit", file_path=REVIEWS), "search reviewer ~"),
    "it appends reviews": (lambda c: chat(c).use(2, "Bash", command=f"cat draft >> {REVIEWS}"), "search reviewer ~"),
    "it only reads reviews": (lambda c: chat(c).use(2, "Read", file_path=REVIEWS), "search None ~"),
}  # fmt: skip


@pytest.mark.parametrize(("story", "tie"), CLAUDE.values(), ids=CLAUDE)
def test_a_claude_code_session(project, claude, story, tie):
    story(claude())
    assert ties(project) == [tie]


CODEX = {
    "a skill names the run": (lambda c: c.prompt(1, "Use $ralph-specum-implement search"), "search executor"),
    "a skill names none": (lambda c: c.prompt(1, "$ralph-specum-implement"), "feed executor ~"),
    "a skill that drives nothing": (lambda c: c.prompt(1, "$ralph-specum-status search"), "feed None ~"),
    "a skill in AGENTS.md": (lambda c: chat(c).message(1, "# AGENTS.md\nUse $ralph-specum-implement search"), "feed None ~"),
    "a skill in Codex's own context": (lambda c: chat(c).message(1, "<skills>$ralph-specum-implement search</skills>"), "feed None ~"),
    "a skill in a reply": (lambda c: chat(c).message(2, "Try $ralph-specum-implement search", "assistant"), "feed None ~"),
    "a path in a command": (lambda c: chat(c).shell(2, f"head {TASKS}"), "search None ~"),
    "a path in a script": (lambda c: chat(c).script(2, f'await run("head {TASKS}")'), "search None ~"),
    "a patch outranks a later read": (lambda c: chat(c).patch(2, TASKS).shell(3, "cat specs/feed/tasks.md"), "search None ~"),
    "it adds the reviews": (lambda c: chat(c).patch(2, REVIEWS, "Add"), "search reviewer ~"),
    "a prompt names the reviewer": (lambda c: c.prompt(1, "Be the external-reviewer"), "feed reviewer ~"),
}  # fmt: skip


@pytest.mark.parametrize(("story", "tie"), CODEX.values(), ids=CODEX)
def test_a_codex_session(project, config_dir, spawn, story, tie):
    story(CodexSession(config_dir / "codex", project).hold(spawn))
    assert ties(project) == [tie]


@pytest.mark.parametrize("version", [OLDER, NEWER])
def test_a_reviewer_is_still_known_once_its_pid_file_has_gone(project, claude, version):
    chat(claude(version).started_as("external-reviewer")).hook_continues(2, FEEDBACK).exit()
    assert ties(project) == ["search reviewer"]


@pytest.mark.parametrize(
    ("story", "task"),
    [
        (lambda c: c, "1.1"),
        (lambda c: c.hook_continues(2, FEEDBACK), "1.2"),
        (lambda c: c.delegate(2, TASK), "1.3"),
    ],
    ids=["nothing", "the hook", "a subagent's task"],
)
def test_the_executors_records_name_the_current_task(project, claude, story, task):
    story(claude().command(1, IMPLEMENT, "search"))
    assert runs_at(project, 5)["search"]["tasks"]["current"]["id"] == task


@pytest.mark.parametrize(
    ("plugin", "harness"), [("ralphharness", "ralphharness"), ("ralph-specum", "smart-ralph")]
)
def test_the_executors_command_names_the_harness(project, claude, plugin, harness):
    claude().command(1, f"{plugin}:implement", "search")
    assert runs_at(project, 5)["search"]["harness"] == harness
