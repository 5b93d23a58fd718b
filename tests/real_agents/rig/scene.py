"""One run of a plugin under a live `watch`, and the steps that scenes share."""

from pathlib import Path

from tests.real_agents.rig.claude import Claude, Conversation
from tests.real_agents.rig.model import Model
from tests.real_agents.rig.sandbox import Sandbox
from tests.real_agents.rig.watcher import Watcher
from tests.real_agents.rig.workflows import TASKS, workflow_of


class Scene:
    def __init__(self, folder: Path, model: Model, plugin: Path) -> None:
        self._model, self._plugin, self.workflow = model, plugin, workflow_of(plugin)
        self.sandbox = Sandbox(folder, model.url)
        self.sandbox.commit("Plan the basket", self.workflow.plan)
        self.watch = Watcher(self.sandbox)
        self.sessions: list[Claude] = []
        self._open_tasks = list(TASKS)

    def launch(self, *arguments: str) -> Claude:
        self.sessions.append(Claude(self.sandbox, self._model, self._plugin, *arguments))
        return self.sessions[-1]

    def start_run(self, headless: bool = False) -> Claude:
        """Returns with the executor thinking, and seen to be at work."""
        if headless:
            claude = self.launch("-p", self.workflow.command)
        else:
            claude = self.launch()
            claude.is_told(self.workflow.command)
        if self._open_tasks == list(TASKS):
            claude.runs(self.workflow.set_up())
        self.watch.sees("working", executor="working")
        return claude

    def delegate(self, claude: Claude, tasks: int = 1) -> list[Conversation]:
        return claude.delegates(*map(self.workflow.delegation, self._open_tasks[:tasks]))

    def do_task(self, claude: Claude, by: Conversation | None = None) -> None:
        """The next one, by the main thread itself unless a subagent has it."""
        task = self._open_tasks.pop(0)
        (by or claude).runs(self.workflow.work(task))
        if by:
            by.replies("TASK_COMPLETE")
        claude.runs(self.workflow.bookkeeping(task))

    def finish(self, claude: Claude) -> None:
        """The last alert of every scene. Once it has come, any stray one would have come too."""
        while self._open_tasks:
            self.do_task(claude)
        claude.ends_turn(self.workflow.last_words)
        self.watch.alerts_next("done")
