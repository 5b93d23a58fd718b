"""Scripts a CCB review chain, with the things that the daemon does around it. Each step takes ten seconds."""

import shutil

from reviewtop.demo.ccb import CcbProject
from tests.scenario import at
from tests.writers.records import append_record

PASS = "status: pass\n"
REWORK = "status: rework_required\n- feed.py:8 loses the item's date\n"


class ChainSteps:
    """For a script with a `chain`, its `loop`, and a `tick` that gives the time of the next step."""

    def ask(self, *request, **options):
        self.chain.ask(self.tick(), *request, **options)
        return self

    def review(self, reply, **options):
        self.chain.review(self.tick(), reply, **options)
        return self

    def hops(self, *replies):
        for reply in replies:
            self.ask().review(reply)
        return self

    def finish(self, *reply, **options):
        self.chain.finish(self.tick(), *reply, **options)
        return self

    def rule(self, *failure_reasons):
        self.loop.rule(self.tick(), self.chain, *failure_reasons)
        return self

    def abort(self, code):
        self.loop.abort(self.tick(), self.chain, code)
        return self


class CcbScript(ChainSteps):
    """One project. The steps go to the chain that was begun last, or that `on` names, and return the script."""

    def __init__(self, root, state_root=None, max_rework_rounds=1):
        self.root, self.project = root, CcbProject(root, state_root)
        self.loop = self.project.loop("lp1", max_rework_rounds=max_rework_rounds)
        self.chains, self.chain = {}, None
        self._steps = 0

    @property
    def minute(self):
        return self._steps / 6

    def tick(self):
        self._steps += 1
        self.project.heartbeat(at(self.minute))
        return at(self.minute)

    def node(self, name="feed"):
        self.chains[name] = self.loop.start(self.tick(), name)
        return self.on(name)

    def task(self, name="feed"):
        """Outside any loop."""
        coder, reviewer = f"{name}-coder", f"{name}-reviewer"
        text = f"Node: {name}\nAssigned reviewer: {reviewer}\nParse the feed."
        self.chains[name] = self.project.start(self.tick(), text, coder, reviewer)
        return self.on(name)

    def on(self, name):
        self.chain = self.chains[name]
        return self

    def retry(self):
        self.chain.retry(self.tick())
        return self

    def side_ask(self, *targets, **options):
        """From the coder, with no --chain. CCB then delivers each reply to it, as a job of another type."""
        coder = self.chain.root.agent
        for target in targets:
            job = self.project.send(
                self.tick(), coder, target, "Any ideas?", broadcast=len(targets) > 1, **options
            )
            job.answer(self.tick(), "None.")
            if not options.get("silence"):
                self._deliver(coder, "None.")
        return self

    def round_review(self):
        """The loop's own last check, which is no hop."""
        self.project.send(self.tick(), "system", "round-reviewer", "Judge the round.").answer(
            self.tick(), "round result: pass"
        )
        event = {
            "event_id": self.project.new_id("evt"),
            "ts": self.tick().isoformat(),
            "kind": "topology_released",
        }
        append_record(self.loop.folder / "workgroup_scheduler_events.jsonl", event)
        (self.loop.folder.parent / "activations").mkdir(exist_ok=True)
        return self

    def shut_down(self):
        """In the middle of a review, which CCB ends. It leaves the coder's continuation queued."""
        self.review("", status="incomplete", hand_over=False)
        self.chain.hand_over(at(self.minute))
        self.project.heartbeat(at(self.minute), mounted=False)
        return self

    def restart_next_day(self):
        """The artifacts have expired, and the agents are no longer configured."""
        shutil.rmtree(self.project.state / "ccbd/artifacts")
        shutil.rmtree(self.project.state / "agents")
        return self

    def _deliver(self, agent, text):
        new_id, time = self.project.new_id, self.tick().isoformat()
        ids = {"job_id": new_id("job"), "agent_name": agent, "updated_at": time}
        request = {"message_type": "reply_delivery", "from_actor": "system", "to_agent": agent, "body": text}
        job = {"record_type": "job_record", "status": "completed", "request": request}
        attempt = {"record_type": "attempt_record", "attempt_id": new_id("att"), "message_id": new_id("msg")}
        state = {"retry_index": 0, "attempt_state": "completed", "started_at": time}
        append_record(self.project.state / f"agents/{agent}/jobs.jsonl", job | ids)
        append_record(self.project.state / "ccbd/attempts/attempts.jsonl", attempt | ids | state)
        message = {"message_id": attempt["message_id"], "message_class": "reply_delivery", "created_at": time}
        append_record(self.project.state / "ccbd/messages/messages.jsonl", message)
