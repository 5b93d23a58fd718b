"""superpowers' controller, and the subagents that it sends out."""

import pytest

from tests.scenario import git
from tests.superpowers.run import ALL_COMPLETE, NAME, Run
from tests.writers.codex import CodexSession

SKILL = "superpowers:subagent-driven-development"


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "cards")


@pytest.fixture
def controller(run, new_claude):
    return new_claude(folder=run.root).prompt(0, "Go").use(0, "Skill", skill=SKILL, args=run.files.plan)


def states(run, minute):
    return [(agent["role"], agent["state"]) for agent in run.run(minute)["agents"]]


@pytest.mark.parametrize(
    ("description", "role", "task"),
    [
        ("Implement Task 2: Review the basket", "implementer", "2"),
        ("Fix Task 2 review findings", "implementer", "2"),
        ("Task 2: redeem cards", "implementer", "2"),
        ("Review Task 2 (spec + quality)", "reviewer", "2"),
        ("Re-review Task 2 fix round 1", "reviewer", "2"),
        ("Final whole-branch review", "reviewer", None),
    ],
)
def test_who_is_at_work_comes_from_the_description(run, controller, description, role, task):
    controller.delegate(1, "Do it", "general-purpose", description=description).call(1, "Bash", command="ls")
    found = run.run(2)
    assert (found["agents"][0]["subagent"], found["tasks"]["current"]["id"]) == (
        {"role": role, "task": task},
        task or "1",
    )
    assert found["headline"].startswith(f"The {role} is running Bash")


def test_a_subagent_that_credits_the_skill_does_not_untie_its_controller(run, controller):
    implementer = controller.delegate(1, "Do it", description="Implement Task 1")
    implementer.assistant(2, {"type": "text", "text": "Reading."}, None, attributionSkill=SKILL)
    assert states(run, 2) == [("executor", "working")]


def test_an_implementer_that_is_resumed_is_at_work_again(run, controller):
    implementer = controller.delegate(1, "Do it", description="Implement Task 1")
    implementer.finish(2)
    controller.delegate(3, "Check it", description="Review Task 1").finish(4)
    assert run.run(4)["agents"][0]["subagent"] is None
    implementer.prompt(5, "Fix it")
    assert run.run(5)["agents"][0]["subagent"] == {"role": "implementer", "task": "1"}


@pytest.mark.parametrize(
    ("lines", "happens", "expected"),
    [
        (ALL_COMPLETE[:1], lambda c: c.end_turn(2), ("needs_you", "agent_stopped")),
        (ALL_COMPLETE[:1], lambda c: c.kill(), ("needs_you", "agent_gone")),
        (ALL_COMPLETE, lambda c: c.delegate(2, "Read it all"), ("working", "finishing")),
        (ALL_COMPLETE, lambda c: c.kill(), ("needs_you", "agent_gone")),
        (
            ALL_COMPLETE,
            lambda c: c.delegate(2, "Read it all").request(3).session.exit(3),
            ("needs_you", "agent_gone"),
        ),
        (ALL_COMPLETE, lambda c: c.end_turn(2).kill(), ("done", "all_tasks_checked")),
        (ALL_COMPLETE, lambda c: c.end_turn(2).exit(), ("done", "all_tasks_checked")),
        (ALL_COMPLETE, lambda c: c.fail(2, "server_error"), ("needs_you", "agent_stopped")),
        (ALL_COMPLETE, lambda c: c.ask_question(2), ("needs_you", "agent_waiting")),
        (ALL_COMPLETE, lambda c: c.end_turn(2), ("done", "all_tasks_checked")),
        (
            ALL_COMPLETE,
            lambda c: c.use(2, "Skill", skill="superpowers:finishing-a-development-branch"),
            ("done", "all_tasks_checked"),
        ),
        (["Task 1: BLOCKED — no key"], lambda c: c.end_turn(1), ("needs_you", "task_blocked")),
        (
            ["Task 1: BLOCKED — no key"],
            lambda c: c.end_turn(1).prompt(4, "Use mine"),
            ("at_risk", "task_blocked"),
        ),
    ],
)
def test_verdicts(run, controller, lines, happens, expected):
    happens(controller.use(1, "Bash", command="git log"))
    assert run.log(1, *lines).verdict(5) == expected


@pytest.mark.parametrize(
    ("tool", "given", "tied"),
    [
        ("Bash", {"command": f"/p/scripts/task-brief docs/superpowers/plans/{NAME}.md 2"}, True),
        ("Bash", {"command": f'echo "Task 1: complete" >> .superpowers/sdd/{NAME}/progress.md'}, True),
        ("Edit", {"file_path": f"/w/.superpowers/sdd/{NAME}/progress.md"}, True),
        ("Agent", {"prompt": f"Read /w/.superpowers/sdd/{NAME}/task-2-brief.md"}, True),
        ("Read", {"file_path": f"/w/.superpowers/sdd/{NAME}/progress.md"}, False),
        ("Bash", {"command": f"cat .superpowers/sdd/{NAME}/progress.md"}, False),
        ("Bash", {"command": f"ls 2>/dev/null .superpowers/sdd/{NAME}/progress.md"}, False),
        ("Edit", {"file_path": "/w/.superpowers/sdd/another/progress.md"}, False),
        ("Skill", {"skill": "superpowers:writing-plans"}, False),
    ],
)
def test_only_a_session_that_leads_the_run_is_its_controller(run, new_claude, tool, given, tied):
    new_claude(folder=run.root).prompt(0, "Go on").use(1, tool, **given)
    assert states(run, 2) == [("executor", "working")] * tied


def test_a_controller_in_the_main_checkout_answers_for_its_worktree(run, controller):
    run.files.delete()
    run.commit(0)
    git(run.root, "worktree", "add", "-b", "cards", ".worktrees/cards")
    Run(run.root / ".worktrees/cards")
    controller.end_turn(1)
    assert run.verdict(4) == ("needs_you", "agent_stopped")


def test_a_controller_in_a_package_with_runs_of_its_own_answers_for_the_checkout(run, new_claude):
    run.commit(0)
    plan = run.root / "web/openspec/changes/add-coast/tasks.md"
    plan.parent.mkdir(parents=True)
    plan.write_text("- [ ] 1.1 Sound the bay\n")
    new_claude(folder=run.root / "web").command(0, SKILL, run.files.plan).end_turn(1)
    causes = run.causes(4)
    assert (set(causes), causes[NAME]) == ({NAME, "add-coast"}, "agent_stopped")


def test_each_of_two_runs_in_one_checkout_has_its_own(run, controller, new_claude):
    other = Run(run.root, "refunds").log(2, ALL_COMPLETE[0])
    new_claude("second", run.root).command(2, SKILL, other.files.plan)
    controller.kill()
    assert run.causes(3) == {NAME: "agent_gone", "refunds": "recent_activity"}


def test_a_run_that_was_wound_up_while_nobody_watched_raises_no_alarm(run, controller):
    run.watch(1)
    run.files.delete()
    assert run.verdict(30) == ("unknown", "vanished")
    controller.use(20, "Skill", skill="superpowers:finishing-a-development-branch").end_turn(20)
    assert run.verdict(30) == ("idle", "ended")


def test_codex_may_be_the_controller(run, config_dir, spawn):
    codex = CodexSession(config_dir / "codex", run.root).hold(spawn).prompt(0, "Execute the plan")
    codex.script(1, f"scripts/sdd-workspace {run.files.plan}")
    assert states(run, 2) == [("executor", "working")]
