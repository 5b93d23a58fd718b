"""Builds chains on disk and reads them back."""

import json
from datetime import UTC, datetime, timedelta

from reviewtop.ccb.reader import ChainReader
from reviewtop.ccb.rules.assess import assess_chains
from reviewtop.demo.ccb import CcbProject
from tests.writers.ccb import ChainSteps

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
TASK = "Node: parser\nAssigned reviewer: reviewer\nAccept dates without a zone."
PASS = "status: pass\nLooks right.\n"
REWORK = "status: rework_required\nFindings:\n- src/app.py:3 drops the last row\n"
OTHER_REWORK = "status: rework_required\n- the new test asserts nothing\n"
BLOCKED = "status: blocked\nThe fixture server is down.\n"
NON_CONVERGED = "status: non_converged\n"
LONG = "padding\n" * 600


def at(seconds):
    return START + timedelta(seconds=seconds)


class Scenario(ChainSteps):
    """One chain, in a loop unless `limit` is None. Each step takes ten seconds."""

    def __init__(self, root, limit=2, state_root=None):
        self.root, self.seconds = root, 0
        self.ccb = CcbProject(root, state_root)
        self.ccb.heartbeat(START)
        self.loop = None if limit is None else self.ccb.loop("lp1", max_rework_rounds=limit)
        if self.loop:
            self.chain = self.loop.start(START, "parser", coder="coder", reviewer="reviewer")
        else:
            self.chain = self.ccb.start(START, TASK)

    @property
    def now(self):
        return at(self.seconds)

    def tick(self, seconds=10):
        self.seconds += seconds
        self.ccb.heartbeat(self.now)
        return self.now

    def side_ask(self, **options):
        self.ccb.send(self.tick(), "coder", "helper", "A quick look?", **options).answer(self.now, "Fine.")
        return self

    def wait(self, seconds):
        self.tick(seconds)
        return self

    def log(self, name):
        return self.ccb.state / f"ccbd/{'callbacks' if name == 'edges' else name}/{name}.jsonl"

    def edit_rows(self, name, change):
        rows = [json.loads(line) for line in self.log(name).read_bytes().splitlines()]
        self.log(name).write_text("".join(json.dumps(change(row)) + "\n" for row in rows))

    def run(self, now=None):
        (run,) = runs_in(self.root, now or self.now)
        return run


def records_in(root):
    reader = ChainReader(root)
    reader.refresh()
    return reader.evidence


def runs_in(root, now=START):
    return assess_chains(records_in(root), now)


def codes(run):
    return sorted(finding.code for finding in run.findings)


def facts(run):
    return [hop.verdict for hop in run.hops], run.terminal, codes(run)
