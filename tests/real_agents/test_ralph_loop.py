"""The real ralph-loop plugin, from its command to each of its endings. RALPH_LOOP names its folder."""

from contextlib import closing

import pytest

from tests.real_agents.rig.claude import Claude
from tests.real_agents.rig.model import Call, Model, bash
from tests.real_agents.rig.processes import ending_all_descendants
from tests.real_agents.rig.sandbox import Sandbox
from tests.real_agents.rig.waiting import until
from tests.real_agents.rig.watcher import REVIEWTOP, Watcher

PROMISE = "<promise>STOCKED</promise>"


class Loop:
    def __init__(self, folder, model, plugin):
        self.sandbox = Sandbox(folder, model.url)
        self.sandbox.commit("Open the shop", {"README.md": "A shop.\n"})
        self.watch = Watcher(self.sandbox, has_runs=False)
        self.launch = lambda: Claude(self.sandbox, model, plugin)
        self.claude, self.iteration = self.launch(), 1

    def start(self, options="--max-iterations 9 --completion-promise STOCKED"):
        self.claude.is_told(f"/ralph-loop:ralph-loop Stock the shelves {options}")
        self.watch.sees("working", executor="working")
        # The hook gives up if no reply has reached the transcript, and a scripted one can outrun that.
        self.claude.runs(bash("sleep 1"))

    def goes_round(self, *calls):
        for call in calls:
            self.claude.runs(call)
        self.claude.replies("There is more to do.")
        assert "Stop hook feedback" in self.claude.thinks().news
        self.iteration += 1
        until(lambda: self.watch.why()["loop"]["iteration"] == self.iteration, "the count to rise")

    def commit(self):
        name = f"shelf{self.iteration}"
        return bash(f"echo full > {name} && git add {name} && git commit -m 'Stock {name}'")


@pytest.fixture
def loop(tmp_path_factory, pytestconfig):
    if not (plugin := pytestconfig.getoption("--ralph-loop")):
        pytest.skip("RALPH_LOOP does not name the plugin's folder")
    with closing(Model()) as model, ending_all_descendants():
        loop = Loop(tmp_path_factory.mktemp("s"), model, plugin.expanduser().resolve())
        yield loop
        print(f"The scene's files are in {loop.sandbox.root}. watch said:\n{loop.watch.log()}")


def test_a_promise_met_alerts_only_when_done(loop):
    loop.start()
    loop.goes_round(loop.commit())
    loop.goes_round(Call("Write", {"file_path": str(loop.sandbox.project / "prices"), "content": "1\n"}))
    other = loop.launch()
    other.is_told("What is for sale?")
    other.ends_turn()
    other.is_killed()
    loop.claude.runs(loop.commit())
    loop.claude.ends_turn(PROMISE)
    loop.watch.alerts_next("done")
    until(lambda: loop.watch.why()["cause"] == "promise_met", "the journal to have the ending")
    history = loop.sandbox.run(REVIEWTOP, "history")
    assert all(said in history for said in ("Stock shelf1", "prices", "Stock shelf3")), history


def test_a_limit_reached_needs_a_person(loop):
    loop.start("--max-iterations 2 --completion-promise STOCKED")
    loop.goes_round(loop.commit())
    loop.claude.ends_turn()
    loop.watch.alerts_next("state_limit")


def test_a_promise_in_the_last_iteration_is_met(loop):
    loop.start("--max-iterations 2 --completion-promise STOCKED")
    loop.goes_round(loop.commit())
    loop.claude.ends_turn(PROMISE)
    loop.watch.alerts_next("done")


def test_an_endless_loop_is_at_risk_and_then_stopped_by_claude_code(loop):
    loop.start("")
    assert "loop_unbounded" in [finding["code"] for finding in loop.watch.why()["findings"]]
    for _ in range(3):
        loop.goes_round()
    loop.watch.sees("at_risk", executor="working")
    loop.claude.ends_turn()  # its ninth block in a row is overridden, and the file stays
    loop.watch.alerts_next("agent_stopped", after=120)


def test_a_killed_session_leaves_an_orphan_which_a_cancel_clears(loop):
    loop.start()
    loop.goes_round(loop.commit())
    loop.claude.is_killed()
    loop.watch.alerts_next("agent_gone")
    (loop.sandbox.project / ".claude/ralph-loop.local.md").unlink()
    loop.watch.sees("idle")
