"""The programs that run in a terminal, and what shows that each has done its work."""

import time
from pathlib import Path

import workloads
from environments import HERE, PYTHON, REVIEWTOP, TOOLONG
from terminal import TIMEOUT_SECONDS, Terminal
from trial import NotMeasured, Trial


class Dashboard(Terminal):
    def __init__(self, trial: Trial, *options: str) -> None:
        # The heartbeat panel's quotation: it needs the runs found, read and judged, and the panels laid out.
        super().__init__([REVIEWTOP, trial.project, *options], trial.environment, f"“{workloads.LAST_REASON}")
        self._project = trial.project
        self._banner = self.expect(r"run-\d+(?=: )")
        self._whole_list = self.expect(r"\d+ working  \d+ done(?!  \d+ being read)  ")

    def seconds_to_whole_list(self, runs: int) -> float:
        seconds = self.wait(self._whole_list) - self.started
        if (counted := sum(int(word) for word in self._whole_list.text.split() if word.isdigit())) != runs:
            raise NotMeasured(f"the header counted {counted} runs, not {runs}")
        return seconds

    def selected_signals(self) -> Path:
        self.wait(self._banner)
        return self._project / "specs" / self._banner.text / "signals.jsonl"


def toolong(trial: Trial, signals: Path) -> Terminal:
    return Terminal([TOOLONG, signals], trial.environment, workloads.LAST_REASON)


def minimal_app(trial: Trial, *options: str) -> Terminal:
    return Terminal([PYTHON, HERE / "minimal_app.py", *options], trial.environment, "minimal app")


class Heartbeat:
    """Appends a heartbeat whose reason has never been on the screen."""

    def __init__(self, trial: Trial, terminal: Terminal, signals: Path) -> None:
        token = "beat" + "".join(trial.random.choices("ghjkmnpqrstvwxyz", k=10))
        line = workloads.signal_line(time.time(), workloads.task_id(0), token)
        self._terminal, self._sighting = terminal, terminal.expect(token)
        self._written = time.perf_counter()
        workloads.append(signals, line)

    @property
    def pending(self) -> bool:
        return not self._sighting.over.is_set() and time.perf_counter() - self._written < TIMEOUT_SECONDS

    def seconds_to_screen(self) -> float:
        return self._terminal.wait(self._sighting) - self._written
