"""The reviewtop under test: a live `watch`, and single questions."""

import json
import subprocess
import sys
import time
from pathlib import Path

from tests.real_agents.rig.sandbox import Sandbox
from tests.real_agents.rig.waiting import until

REVIEWTOP = Path(sys.executable).with_name("reviewtop")
# How far an alert may miss its time: a scene notes the start a moment late, and the machine may be busy.
_EARLY_SECONDS, _LATE_SECONDS = 10, 30


class Watcher:
    def __init__(self, sandbox: Sandbox, has_runs: bool = True) -> None:
        self._sandbox, self._output = sandbox, sandbox.root / "watch.jsonl"
        self._expected: list[str] = []
        with self._output.open("w") as output:
            self._process = subprocess.Popen(
                [REVIEWTOP, "watch", "--json"], cwd=sandbox.project, env=sandbox.environment, stdout=output
            )
        until(lambda: self.changes or not has_runs, "watch to start")

    @property
    def changes(self) -> list[dict]:
        assert self._process.poll() is None, "watch has ended"
        return [json.loads(line) for line in self._output.read_text().split("\n")[:-1]]

    @property
    def alerts(self) -> list[str]:
        """Each by its cause, but for the end of a run."""
        alerts = [change for change in self.changes if change["alert"]]
        return ["done" if alert["attention"] == "done" else alert["cause"] for alert in alerts]

    def sees(self, attention: str, executor: str | None = None) -> None:
        """Waits for this to be its latest word, with no alert on the way."""

        def is_so(change: dict) -> bool:
            states = [agent["state"] for agent in change["agents"] if agent["role"] == "executor"]
            return change["attention"] == attention and executor in (None, *states[:1])

        until(
            lambda: self.alerts != self._expected or any(map(is_so, self.changes[-1:])),
            f"watch to say {attention}, with the executor {executor or 'in any state'}",
        )
        assert self.alerts == self._expected

    def alerts_next(self, cause: str, after: float = 0) -> None:
        """This alert must come, `after` seconds from now, and no other before it."""
        start = time.monotonic()
        until(lambda: self.alerts != self._expected, f"the alert {cause}", after + _LATE_SECONDS)
        self._expected.append(cause)
        assert self.alerts == self._expected
        waited = time.monotonic() - start
        assert waited >= after - _EARLY_SECONDS, f"{cause} came after {waited:.0f}s, not {after}s"

    def why(self, *options: str) -> dict:
        return json.loads(self._sandbox.run(REVIEWTOP, "why", "--json", *options))

    def log(self) -> str:
        return "\n".join(
            f"{c['time']} {'ALERT' if c['alert'] else '     '} {c['attention']} ({c['cause']}): {c['headline']} "
            f"{[(agent['role'], agent['state']) for agent in c['agents']]}"
            for c in map(json.loads, self._output.read_text().splitlines())
        )
