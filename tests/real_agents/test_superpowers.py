"""The real superpowers plugin and its scripts, from start to end. SUPERPOWERS names its folder."""

import json
from contextlib import closing

import pytest

from tests.real_agents.rig.claude import Claude
from tests.real_agents.rig.model import Call, Model, bash
from tests.real_agents.rig.processes import ending_all_descendants
from tests.real_agents.rig.sandbox import NEEDS_PERMISSION, Sandbox
from tests.real_agents.rig.waiting import until
from tests.real_agents.rig.watcher import REVIEWTOP, Watcher

PLAN = "docs/superpowers/plans/2026-03-02-shelves.md"
SKILL = "subagent-driven-development"


class Run:
    def __init__(self, folder, model, plugin):
        self.sandbox, self._scripts = Sandbox(folder, model.url), plugin / "skills" / SKILL / "scripts"
        plan = "".join(f"### Task {n}: Stock shelf {n}\n\n- [ ] **Step 1: Fill it**\n\n" for n in (1, 2))
        self.sandbox.commit("Plan the shelves", {PLAN: plan, ".gitignore": ".worktrees/\n.claude/\n"})
        self.watch = Watcher(self.sandbox, has_runs=False)
        self.claude, self._sent = Claude(self.sandbox, model, plugin), 0

    def start(self, worktree=None):
        """`worktree` is the call that makes one, and where that is."""
        self.claude.is_told(f"Execute {PLAN}")
        self.claude.runs(Call("Skill", {"skill": f"superpowers:{SKILL}", "args": PLAN}))
        self.tree = self.sandbox.project / (worktree[1] if worktree else "")
        if worktree:
            self.claude.runs(worktree[0])
        self.folder = self.tree / ".superpowers/sdd/2026-03-02-shelves"
        self.script(f"sdd-workspace {PLAN}")
        self.log(f"# SDD ledger — plan: {PLAN}")
        self.watch.sees("working", executor="working")

    def script(self, command):
        assert "no such" not in self.claude.runs(bash(f"cd {self.tree} && {self._scripts}/{command}"))

    def log(self, line):
        self.claude.runs(bash(f"echo '{line}' >> {self.folder}/progress.md"))

    def sends(self, description, role, task):
        self._sent += 1
        prompt = f"Errand {self._sent}. Read {self.folder}/task-{task or 1}-brief.md"
        call = Call(
            "Agent", {"subagent_type": "general-purpose", "description": description, "prompt": prompt}
        )
        (subagent,) = self.claude.delegates(call)
        subagent.thinks()
        expected = {"role": role, "task": task and str(task)}
        until(lambda: self.watch.why()["agents"][0]["subagent"] == expected, f"the {role} to be seen")
        return subagent

    def implements(self, task):
        self.script(f"task-brief {PLAN} {task}")
        self.base = self.head
        implementer = self.sends(f"Implement Task {task}: Stock shelf {task}", "implementer", task)
        work = f"echo full > shelf{task} && git add shelf{task} && git commit -m 'Fill a shelf'"
        implementer.runs(
            bash(f"cd {self.tree} && {work} && echo It is full. > {self.folder}/task-{task}-report.md")
        )
        assert self.watch.why()["headline"].startswith("The implementer is")
        implementer.replies("DONE")
        self.script(f"review-package {PLAN} {self.base} HEAD")

    def reviews(self, task):
        self.sends(f"Review Task {task} (spec + quality)", "reviewer", task).replies("Approved")

    def completes(self, task, outcome="review clean"):
        self.log(f"Task {task}: complete (commits {self.base}..{self.head}, {outcome})")

    def does(self, task):
        self.implements(task)
        self.reviews(task)
        self.completes(task)

    def finishes(self):
        """The last alert. Once it has come, any stray one would have come too."""
        reviewer = self.sends("Review code changes", "reviewer", None)
        self.watch.sees("working", executor="working")
        reviewer.replies("Ready to merge")
        self.claude.runs(bash(f"rm -rf {self.folder}"))
        self.watch.alerts_next("done")

    @property
    def head(self):
        return self.sandbox.run("git", "-C", self.tree, "rev-parse", "--short=7", "HEAD").strip()

    def told(self, *command):
        return self.sandbox.run(REVIEWTOP, *command)


@pytest.fixture
def run(tmp_path_factory, pytestconfig):
    if not (plugin := pytestconfig.getoption("--superpowers")):
        pytest.skip("SUPERPOWERS does not name the plugin's folder")
    with closing(Model()) as model, ending_all_descendants():
        run = Run(tmp_path_factory.mktemp("s"), model, plugin.expanduser().resolve())
        yield run
        print(f"The scene's files are in {run.sandbox.root}. watch said:\n{run.watch.log()}")


def test_a_run_alerts_only_when_done_and_keeps_what_was_parked(run):
    run.start()
    run.does(1)
    run.implements(2)
    run.reviews(2)
    for number in range(1, 6):
        run.log(f"Task 2: fix round {number}/5 (0 addressed, 1 open — it leans)")
        run.watch.sees("at_risk" if number >= 4 else "working")
    run.log("Task 2: parked — it leans — ruling: so does the floor")
    run.completes(2, "1 parked")
    run.finishes()
    (told,) = json.loads(run.told("report", "--json"))["runs"]
    assert [(doubt["task"], doubt["code"]) for doubt in told["in_doubt"]] == [("2", "finding_parked")]
    assert all(words in run.told("why", "--task", "2") for words in ("Fill it", "It is full", "Fill a shelf"))


def test_a_block_alerts_once_and_so_does_a_turn_that_ends(run):
    run.start((bash("git worktree add -b shelves .worktrees/shelves"), ".worktrees/shelves"))
    run.implements(1)
    run.log("Task 1: BLOCKED — there is no shelf")
    run.claude.ends_turn()
    run.watch.alerts_next("task_blocked")
    run.claude.is_told("Build one")
    run.reviews(1)
    run.completes(1)
    run.claude.ends_turn()
    run.watch.alerts_next("agent_stopped", after=120)
    run.claude.is_told("Go on")
    run.does(2)
    run.finishes()
    run.claude.runs(bash(f"cd {run.sandbox.project} && git merge shelves && git worktree remove {run.tree}"))
    assert (run.tree.exists(), run.watch.why()["attention"]) == (False, "done")
    assert "Fill a shelf" in run.told("why", "--task", "2")
    run.watch.sees("done")


def test_a_reviewer_that_waits_alerts_and_so_does_a_death_in_the_final_review(run):
    run.start((Call("EnterWorktree", {"name": "shelves"}), ".claude/worktrees/shelves"))
    run.implements(1)
    reviewer = run.sends("Review Task 1 (spec + quality)", "reviewer", 1)
    reviewer.replies(bash(NEEDS_PERMISSION))
    run.watch.alerts_next("agent_waiting", after=30)
    run.claude.is_permitted()
    reviewer.replies("Approved")
    run.completes(1)
    run.does(2)
    run.sends("Review code changes", "reviewer", None)
    run.claude.is_killed()
    run.watch.alerts_next("agent_gone")
