"""What a model that follows a plugin would do. Another plugin needs a `Workflow`, and a row in `_WORKFLOWS`."""

import json
from pathlib import Path
from typing import Protocol

from tests.real_agents.rig.model import Call, bash

TASKS = (1, 2, 3)


class Workflow(Protocol):
    command: str  # what a person types to start the run, or to resume it
    plan: dict[str, str]  # the files that are committed before that
    last_words: str

    def set_up(self) -> Call: ...
    def delegation(self, task: int) -> Call: ...
    def work(self, task: int) -> Call: ...
    def bookkeeping(self, task: int) -> Call: ...


class Ralph:
    """smart-ralph and its forks."""

    _SPEC = "specs/basket"
    _STATE = f"{_SPEC}/.ralph-state.json"
    last_words = "ALL_TASKS_COMPLETE"

    def __init__(self, plugin: str) -> None:
        self._plugin, self.command = plugin, f"/{plugin}:implement"
        tasks = "".join(
            f"- [ ] 1.{task} Write part {task}\n  - **Files**: part{task}.txt\n"
            f"  - **Commit**: `feat(basket): write part {task}`\n\n"
            for task in TASKS
        )
        self.plan = {
            ".gitignore": ".ralph-state.json*\n",
            "specs/.current-spec": "basket\n",
            f"{self._SPEC}/tasks.md": f"# Tasks: basket\n\n## Phase 1: Parts\n\n{tasks}",
        }

    def set_up(self) -> Call:
        return self._point_at(0)

    def delegation(self, task: int) -> Call:
        prompt = f"Spec: basket\nPath: ./{self._SPEC}/\nTask index: {task - 1}\n\nWrite part {task}."
        executor = f"{self._plugin}:spec-executor"
        return Call("Agent", {"subagent_type": executor, "description": f"Part {task}", "prompt": prompt})

    def work(self, task: int) -> Call:
        tasks = f"{self._SPEC}/tasks.md"
        return bash(
            f"echo {task} > part{task}.txt && sed -i 's/\\[ \\] 1.{task} /[x] 1.{task} /' {tasks}"
            f" && git add part{task}.txt {tasks} && git commit -m 'feat(basket): write part {task}'"
        )

    def bookkeeping(self, task: int) -> Call:
        return bash(f"rm {self._STATE}") if task == TASKS[-1] else self._point_at(task)

    def _point_at(self, index: int) -> Call:
        state = {
            "name": "basket",
            "basePath": f"./{self._SPEC}",
            "phase": "execution",
            "taskIndex": index,
            "totalTasks": len(TASKS),
            "globalIteration": index + 1,
        }
        return bash(f"jq -n '{json.dumps(state)}' > {self._STATE}.new && mv {self._STATE}.new {self._STATE}")


_WORKFLOWS = {"ralph-specum": Ralph, "ralphharness": Ralph}


def workflow_of(plugin: Path) -> Workflow:
    """Raises `ValueError` for a folder that the scenes cannot be played with."""
    manifest = plugin / ".claude-plugin" / "plugin.json"
    if not manifest.is_file():
        raise ValueError(f"{plugin} is not a plugin's folder: it has no .claude-plugin/plugin.json")
    name = json.loads(manifest.read_text()).get("name")
    if name not in _WORKFLOWS:
        raise ValueError(f"There is no workflow for the plugin {name}, only for {', '.join(_WORKFLOWS)}")
    return _WORKFLOWS[name](name)
