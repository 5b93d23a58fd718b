"""A running Claude Code: a person's keys on one side, and its model's replies on the other."""

import json
import os
import shlex
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

import psutil

from tests.real_agents.rig.installation import CLAUDE
from tests.real_agents.rig.model import Call, Model, Refusal, Request, bash
from tests.real_agents.rig.sandbox import Sandbox
from tests.real_agents.rig.terminal import Terminal
from tests.real_agents.rig.waiting import until


class Conversation:
    """What the model says in the main thread, or in one subagent's."""

    def __init__(self, model: Model, is_mine: Callable[[Request], bool]) -> None:
        self._model, self._is_mine = model, is_mine

    @property
    def request(self) -> Request | None:
        return next(filter(self._is_mine, self._model.held.copy()), None)

    def thinks(self) -> Request:
        return until(lambda: self.request, "a request to the model")

    def replies(self, *blocks: str | Call) -> None:
        self._model.answer(self.thinks(), blocks)

    def runs(self, *calls: Call) -> str:
        """Returns once their results have come back, with those."""
        self.replies(*calls)
        return self.thinks().news

    @contextmanager
    def working_on(self) -> Iterator[None]:
        """Makes one short call after another, while the scene attends to something else."""
        enough = Event()

        def work() -> None:
            while not enough.is_set():
                self.runs(bash("sleep 3"))

        with ThreadPoolExecutor() as pool:
            working = pool.submit(work)
            try:
                yield
            finally:
                enough.set()
            working.result()

    def is_refused(self, refusal: Refusal) -> None:
        self._model.answer(self.thinks(), refusal)


class Claude(Conversation):
    def __init__(self, sandbox: Sandbox, model: Model, plugin: Path, *arguments: str) -> None:
        super().__init__(model, lambda request: not request.by_subagent and request.session == self.session)
        self._folder, self.terminal = sandbox.claude_folder, Terminal(sandbox)
        others = self._pid_files()
        self.terminal.enter(shlex.join([str(CLAUDE), "--plugin-dir", str(plugin), *arguments]))
        (self._pid_file,) = until(lambda: self._pid_files() - others, "Claude Code to start")
        self.pid, self._last_read = int(self._pid_file.stem), {}

    @property
    def session(self) -> str | None:
        return self._says_of_itself().get("sessionId")

    @property
    def status(self) -> str | None:
        return self._says_of_itself().get("status")

    @property
    def is_running(self) -> bool:
        return psutil.pid_exists(self.pid)

    def becomes(self, status: str) -> None:
        until(lambda: self.status == status, f"Claude Code to be {status}")

    def is_told(self, line: str) -> None:
        self.becomes("idle")
        self.terminal.shows("❯")
        self.terminal.enter(line)

    def is_permitted(self) -> None:
        self.terminal.shows("Do you want to proceed?")
        self.terminal.press("Enter")

    def is_cleared(self) -> None:
        before = self.session
        self.is_told("/clear")
        until(lambda: self.session != before, "a new session")

    def goes_to_the_background(self) -> Conversation:
        """Another process takes the conversation up, as another session."""
        self.terminal.enter("/bg")
        self.exits()
        return Conversation(
            self._model, lambda asked: not asked.by_subagent and asked.session != self.session
        )

    def is_killed(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        self.exits()

    def exits(self) -> None:
        until(lambda: not self.is_running, "Claude Code to end")

    def delegates(self, *calls: Call) -> list[Conversation]:
        """Subagents run in the background, so the turn ends. The first to finish starts another."""
        self.replies(*calls)
        self.ends_turn()
        return [self.subagent(call) for call in calls]

    def subagent(self, call: Call) -> Conversation:
        return Conversation(
            self._model, lambda asked: asked.by_subagent and call.input["prompt"] in asked.opening
        )

    def ends_turn(self, text: str = "That is all for now.") -> None:
        """However often the stop hook sends it on."""
        self.thinks()
        ended = self._turns_ended()
        while True:
            self.replies(text)
            until(
                lambda: self.request or self._turns_ended() > ended or not self.is_running, "the turn to end"
            )
            if not (request := self.request) or "Stop hook feedback" not in request.news:
                return

    def _turns_ended(self) -> int:
        transcripts = self._folder.glob(f"projects/*/{self.session}.jsonl")
        return sum(file.read_bytes().count(b'"subtype":"turn_duration"') for file in transcripts)

    def _pid_files(self) -> set[Path]:
        return set(self._folder.glob("sessions/*.json"))

    def _says_of_itself(self) -> dict:
        with suppress(OSError, ValueError):  # it is rewritten in place, and removed at the end
            self._last_read = json.loads(self._pid_file.read_text())
        return self._last_read
