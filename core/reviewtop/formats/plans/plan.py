"""What the plain plans share. Only an agent that is tied to one makes it a live run."""

import os
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from reviewtop.formats.plans.lists import PlanTasks
from reviewtop.io.files import has_any, subfolders
from reviewtop.model.agents import AgentState, Role
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line, plural
from reviewtop.model.verdict import Finding, Ref, Severity
from reviewtop.runs.case import Case, Standing
from reviewtop.runs.evidence import Evidence, Placement
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import Location, RunFiles
from reviewtop.runs.format import Format, Found
from reviewtop.runs.rules.agents import is_overtaken
from reviewtop.runs.rules.liveness import make_case, writes

TASKS = "tasks.md"


class PlanFacts(Facts, frozen=True, kw_only=True):
    tasks: PlanTasks
    stages: tuple[tuple[str, str], ...]  # each paper's role, and the stage that it shows, in order


class PlanCase(Case, frozen=True):
    @property
    def stage(self) -> tuple[str, bool]:
        if self.standing.executing:
            return "execution", True
        if self.life.finished or self.files.location.ticks in self.files.present:
            return super().stage
        stages = self.facts.stages if isinstance(self.facts, PlanFacts) else ()
        reached = [stage for role, stage in stages if role in self.evidence.modified]
        return reached[-1] if reached else "requirements", True


class Plan(Format[PlanCase]):
    home: ClassVar[str]  # the folder of its plans, from the project
    papers: ClassVar[dict[str, str]]  # the files that come before the tasks, each with its stage
    example: ClassVar[str]  # of a task's line

    @abstractmethod
    def resume(self, name: str) -> str:
        """Completes "Resume it ..."."""

    def plans_in(self, home: Path) -> list[Path]:
        return [folder for folder in subfolders(home) if self.is_plan(folder)]

    def is_plan(self, folder: Path) -> bool:
        """One that is closed to us may be."""
        return has_any(folder, (TASKS, *self.papers)) or not os.access(folder, os.X_OK)

    def location(self, folder: Path) -> Location:
        return Location(folder, {name: name for name in (TASKS, *self.papers)}, TASKS)

    def current(self, project: Path) -> str:
        """The name of the plan that the project says it is on."""
        return ""

    def find(self, project: Path, parts: Sequence[Path]) -> Found:
        home = project / self.home
        try:
            folders = self.plans_in(home)
        except (FileNotFoundError, NotADirectoryError):
            return Found()
        except OSError as error:
            message = f"{one_line(str(home), 400)} cannot be listed: {error.strerror}."
            fix = "Check its permissions and links."
            return Found(
                problems=(Finding("unreadable_folder", Severity.ERROR, message, fix, Ref(str(home))),)
            )
        current = self.current(project) if folders else ""
        usual, pointed_at = (
            Placement(project, in_hand=len(folders) == 1),
            Placement(project, False, True, True),
        )
        runs = (
            (self.location(folder), pointed_at if folder.name == current else usual) for folder in folders
        )
        return Found(tuple(runs), (home,))

    def is_project(self, folder: Path) -> bool:
        return os.path.isdir(f"{folder}/{self.home}")

    def is_run(self, folder: Path) -> bool:
        return str(folder.parent).endswith(f"/{self.home}")

    def is_part(self, folder: Path) -> bool:
        return self.is_run(folder) or str(folder).endswith(f"/{self.home}")

    def may_be_running(self, location: Location) -> bool:
        return False

    def facts(self, files: RunFiles, acts: Sequence[RoundAction], settings: Settings) -> PlanFacts:
        return PlanFacts(
            files=files,
            tasks=files.values.get(TASKS) or PlanTasks(),
            resume=self.resume(files.location.name),
            stages=tuple(self.papers.items()),
        )

    def case(self, evidence: Evidence, now: datetime) -> PlanCase:
        facts, agent = evidence.facts, evidence.agent(Role.EXECUTOR)
        standing = Standing(
            harness=self.name,
            resume=facts.resume,
            executing=bool(agent and facts.tasks.total and not facts.complete),
            blockers=(),
            signs=tuple(sign for _, sign in writes(evidence)),
            named=facts.tasks.begun if isinstance(facts, PlanFacts) else None,
        )
        if agent and standing.executing:
            in_hand = replace(evidence, place=replace(evidence.place, in_hand=True))
            case = make_case(PlanCase, in_hand, standing, now)
            if (agent.alive and agent.state is AgentState.WORKING) or not is_overtaken(agent, case):
                return case
        # It may be a proposal that nobody has begun, so other work in the checkout is no sign of it.
        return make_case(
            PlanCase, replace(evidence, other_commits=()), replace(standing, executing=False), now
        )

    def findings(self, case: PlanCase) -> Iterator[Finding]:
        files, tasks = case.files, case.files.values.get(TASKS)
        if not isinstance(tasks, PlanTasks):
            return
        name, fix = files.tasks_name, f"Write each task as `{self.example}`."
        if tasks.unrecognised:
            message = f"{name} has text, but no task that {self.title} would count."
            yield Finding("tasks_not_recognised", Severity.WARNING, message, fix, files.ref(TASKS))
        elif not tasks.total and not tasks.optional:
            yield Finding("no_tasks", Severity.NOTE, f"{name} lists no task.", fix, files.ref(TASKS))
        if refs := tasks.uncounted:
            message = f"Not counted, for want of an id: {plural(len(refs), 'open box', 'open boxes')}."
            fix = f"If one is work left, write it as `{self.example}`."
            yield Finding("box_not_counted", Severity.NOTE, message, fix, refs[0])
        if tasks.optional:
            message = f"Not counted, since never begun: {plural(tasks.optional, 'optional task')}."
            fix = "To count one, start it, or take away the star after its box."
            yield Finding("optional_tasks", Severity.NOTE, message, fix, files.ref(TASKS))

    def would_change(self, case: PlanCase) -> Iterator[str]:
        yield from super().would_change(case)
        if not (case.life.finished or case.life.live or case.life.dormant):
            yield "A session that takes it up, by its command or by checking a box: its state decides."

    def not_known(self, case: PlanCase) -> Iterator[str]:
        if case.life.live:
            yield from super().not_known(case)
        elif not case.life.finished:
            yield "Whether anybody means to work on it: no file says so, and no session of it is at work."

    def may_vanish(self, case: PlanCase) -> bool:
        """Plans come and go with branches."""
        return not case.life.live

    def instead(self, case: PlanCase, command: str) -> str:
        if command == "reopen":
            return (
                f"Uncheck the task in {case.files.tasks_name}, write your reason under it, "
                f"and resume the run {case.standing.resume}."
            )
        return super().instead(case, command)
