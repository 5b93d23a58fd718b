"""No word of a prompt, a command or an answer leaves the agents' records."""

import json
import os
import shutil

import pytest

from reviewtop.alerts.changes import Change
from reviewtop.journal.store import Journal
from reviewtop.watch.recorder import Recorder
from tests.scenario import at, record
from tests.stage import drives, play, screen_text, sees, watching
from tests.superpowers.run import Run
from tests.writers.codex import CodexSession

SECRET = "sk-planted-0123456789"
COMMAND = f"curl -H {SECRET} https://{SECRET}@example.invalid/{SECRET}/x"


def claude_waits(begin):
    claude = begin().command(0, "ralphharness:implement", f"feed {SECRET}").prompt(0, f"Use the key {SECRET}")
    claude.call(0, "AskUserQuestion", questions=[SECRET]).result(0, SECRET)
    claude.ask_permission(1, "Bash", command=COMMAND)
    claude.says_of_itself(name=SECRET, agent=SECRET, waitingFor=f"permission {SECRET}")


def claude_goes_through_it_all(begin):
    claude = begin().command(0, "ralphharness:implement", "feed").use(0, "Skill", skill=SECRET, args=SECRET)
    claude.hook_continues(0, f"Continue spec: feed (Task 1/3)\n{SECRET}").start_in_background(0, COMMAND)
    subagent = claude.delegate(0, f"Spec: feed\n{SECRET}", agent=SECRET, inside=SECRET)
    subagent.use(0, "Write", file_path=f"/{SECRET}", content=SECRET).finish(0)
    claude.fail(0, SECRET, SECRET).clear(0, "second").prompt(0, SECRET).hand_over(0, "behind").exit()
    claude = begin("behind").says_of_itself(kind=SECRET).prompt(1, SECRET)
    claude.schedule_job(1, SECRET, job=SECRET, prompt=SECRET).system(1, "informational", content=SECRET)
    claude.use(1, "ScheduleWakeup", delaySeconds=600, reason=SECRET, prompt=SECRET)
    claude.end_turn(1, hook_said=f"stop_hook_active=true {SECRET}")


def claude_cannot_be_read(begin):
    claude_waits(begin)
    chat = begin("chat").prompt(0, SECRET)
    chat.path.write_text(f"{{{SECRET}\n")
    chat.pid_file.write_text(f"{{{SECRET}")


def superpowers_reviewer_waits(begin):
    claude = begin().prompt(0, SECRET)
    shutil.rmtree(claude.project / "specs")
    plan = Run(claude.project).files.plan
    claude.use(0, "Skill", skill="superpowers:subagent-driven-development", args=f"{SECRET}.md {SECRET}")
    claude.use(0, "Bash", command=f"scripts/task-brief {plan} 1 {SECRET}")
    claude.delegate(0, SECRET, SECRET, description=f"Implement Task {SECRET}").finish(0)
    reviewer = claude.delegate(0, SECRET, SECRET, description=f"Review {SECRET} Task 1: {SECRET}")
    reviewer.ask_permission(1, "Bash", command=COMMAND)


def codex_waits(codex, spawn):
    codex.prompt(0, f"$ralph-specum implement {SECRET}", approval_policy=SECRET).fail(0, SECRET)
    codex = codex.revert(0, "second").hold(spawn).prompt(0, SECRET).patch(0, SECRET).output(0, SECRET)
    codex.script(0, COMMAND).output(0).escalate(0, COMMAND)
    codex.child(0).hold(spawn).prompt(0, SECRET).call(1, "request_user_input", questions=[SECRET])
    codex.path.with_stem("rollout-damaged").write_text(f"{{{SECRET}\n")


@drives
@pytest.mark.parametrize(
    ("story", "on_screen", "state"),
    [
        (claude_waits, "Executor: WAITING", "waiting_for_you"),
        (claude_goes_through_it_all, "Waiting to be woken", "working"),
        (claude_cannot_be_read, "Executor: WAITING", "waiting_for_you"),
        (superpowers_reviewer_waits, "Reviewer asks to run Bash", "waiting_for_you"),
        (codex_waits, "Executor: WAITING", "waiting_for_you"),
    ],
)
async def test_a_planted_secret_reaches_nothing_and_nothing_else_is_opened(
    scenario, new_claude, spawn, config_dir, state_dir, story, on_screen, state
):
    if story is codex_waits:
        story(CodexSession(config_dir / "codex", scenario.root), spawn)
    else:
        story(new_claude)
    if not scenario.folder.exists():
        scenario.folder = scenario.root
    for name in ("claude/.credentials.json", "claude/sessions/1.key", "codex/auth.json"):
        (config_dir / name).parent.mkdir(parents=True, exist_ok=True)
        os.mkfifo(config_dir / name)  # opening one would hang
    before = {path: path.stat().st_mtime_ns for path in config_dir.rglob("*")}
    record(recorder := Recorder(Journal()), scenario.workspace(), at(3))
    recorder.turns.give_up()
    seen = []
    async with watching(scenario, 3) as pilot:
        await sees(pilot, on_screen)
        for key in "wdpr":
            await play(pilot, key)
            seen.append(screen_text(pilot.app))
            await play(pilot, "escape")
        seen.append(json.dumps(Change(at(3), pilot.app.dashboard.live_run.summary, None, True).as_json()))
    for command in ("status", "why", "history", "report", "doctor"):
        seen += [scenario.cli(command, 3).out, scenario.cli(command, 3, "--json").out]
    seen += [
        scenario.cli("hold", 3, "--reason", "Wait", "--dry-run").out,
        scenario.cli("metrics", 3).out,
        *(path.read_bytes().decode("latin-1") for path in state_dir.iterdir()),
    ]
    assert f'state="{state}"' in "".join(seen)
    assert [text for text in seen if SECRET in text] == []
    assert {path: path.stat().st_mtime_ns for path in config_dir.rglob("*")} == before
