"""What it takes to read one kind of loop. Only `name`, `parsers`, `find` and `facts` are needed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, cast

from msgspec import Struct

from reviewtop.model.agents import Clues
from reviewtop.model.audit import Remark
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import DEFAULTS, Settings
from reviewtop.model.verdict import Finding
from reviewtop.runs.case import Case, Standing
from reviewtop.runs.evidence import Evidence, Placement, Source
from reviewtop.runs.facts import Facts, Review
from reviewtop.runs.files import Location, Parsers, RunFiles
from reviewtop.runs.rules.asking import Question
from reviewtop.runs.rules.assess import not_known, would_change
from reviewtop.runs.rules.liveness import AnyCase, make_case, writes
from reviewtop.runs.rules.questions import USUAL_QUESTIONS
from reviewtop.runs.sources.versions import FileHistory
from reviewtop.runs.tasks import TaskList

if TYPE_CHECKING:  # a list of runs needs none of these
    from reviewtop.actions.plan import Action, Offer
    from reviewtop.runs.history.story import Dating, Story
    from reviewtop.runs.output import SpecOutput


class Found(Struct, frozen=True):
    """What one project holds of a format."""

    runs: tuple[tuple[Location, Placement], ...] = ()
    roots: tuple[
        Path, ...
    ] = ()  # the folders in which runs appear; they are watched, and agents are tied by them
    problems: tuple[Finding, ...] = ()
    watched: tuple[Path, ...] = ()  # more folders in which one may appear, and which tie no agent


class Format(ABC, Generic[AnyCase]):
    name: ClassVar[str]
    parsers: ClassVar[Parsers]

    @abstractmethod
    def find(self, project: Path, parts: Sequence[Path]) -> Found:
        """It is asked at every sweep, so it should read little. `parts` are the folders that the user named,
        if not the whole project: they may lie where it would not look."""

    @abstractmethod
    def facts(self, files: RunFiles, acts: Sequence[RoundAction], settings: Settings) -> Facts:
        """Pure, so that it is the same for files on disk, in git and in the journal."""

    # Finding runs from any PATH.

    title: ClassVar[str] = ""  # what people call the tool, if not by `name`
    where: ClassVar[str] = ""  # its runs' usual place in a project, to say what was looked for
    harnesses: ClassVar[tuple[str, ...]] = ()  # what --harness may name
    settings_files: ClassVar[tuple[str, ...]] = ()  # they mark the top of a project

    def is_project(self, folder: Path) -> bool:
        return bool(self.find(folder, ()).runs)

    def is_run(self, folder: Path) -> bool:
        """So that the folders in it are not taken for projects."""
        return False

    def is_part(self, folder: Path) -> bool:
        """Whether it is a run or a folder of them, and so stands for less than its project."""
        return False

    def encloses(self, folder: Path) -> bool:
        """Whether it is, or lies in, the tool's own folder. No project is there, nor another format's run."""
        return False

    def may_be_running(self, location: Location) -> bool:
        """Without reading it. With no pointer, a command on one run reads these too, to find the live one."""
        return True

    # Evidence.

    # Whether its tool deletes a run's files when the run ends. A run that a watcher has seen then stays
    # listed, across restarts too, though `find` no longer gives it: with its last `Location`, and a plain
    # `Placement`. `facts` gets the files as they last stood, with `files.gone` set, and says what that means.
    # A run that it leaves unfinished is "vanished", unless a question of its own ranks above that.
    deletes_its_files: ClassVar[bool] = False

    clues: ClassVar[Clues] = Clues()

    def sources(self, history: FileHistory) -> Sequence[Source]:
        """Its own, which add to the evidence once the facts are known."""
        return ()

    def tasks_in(self, value: Any, files: RunFiles) -> TaskList:
        """The tasks, had the file of its ticks parsed as `value`."""
        then = RunFiles(files.location, {**files.values, files.location.ticks: value})
        return self.facts(then, (), DEFAULTS).tasks

    # Whether the file of its ticks is a log, and no list of tasks, even while no other file words them.
    ticks_apart: ClassVar[bool] = False
    reviews_role: ClassVar[str] = ""  # of the file that holds its reviews, if one does

    def reviews_in(self, value: Any, files: RunFiles) -> Sequence[Review]:
        """The reviews, had that file parsed as `value`."""
        then = RunFiles(files.location, {**files.values, self.reviews_role: value})
        return self.facts(then, (), DEFAULTS).reviews

    # Rules.

    def case(self, evidence: Evidence, now: datetime) -> AnyCase:
        facts = evidence.facts
        standing = Standing(
            harness=self.name or None,
            resume=facts.resume,
            executing=facts.running,
            blockers=facts.blockers,
            signs=tuple(sign for _, sign in writes(evidence)),
        )
        return cast("AnyCase", make_case(Case, evidence, standing, now))

    def questions(self) -> Sequence[Question[AnyCase]]:
        return USUAL_QUESTIONS

    def findings(self, case: AnyCase) -> Iterable[Finding]:
        return ()

    def would_change(self, case: AnyCase) -> Iterable[str]:
        return would_change(case)

    def not_known(self, case: AnyCase) -> Iterable[str]:
        return not_known(case)

    # What is shown of a run that is opened, and what can be done to it.

    def story(self, case: AnyCase, dated: "Dating", most_routine: int | None) -> "Story":
        """Its own records. Ticks, commits, agents and the journal are added to them."""
        from reviewtop.runs.history.story import Story, review_events

        return Story([list(review_events(case))])

    def remarks(self, case: AnyCase) -> Iterable[Remark]:
        """For the audit."""
        return ()

    def output(self, case: AnyCase) -> "SpecOutput":
        from reviewtop.runs.output import SpecOutput

        return SpecOutput(case)

    def offers(self, case: AnyCase) -> Sequence["Offer"]:
        """What its loop can obey, the likeliest first."""
        return ()

    def instead(self, case: AnyCase, command: str) -> str:
        """What a person can do in the place of a command that it does not offer."""
        if command == "gate":
            return "It has no review cycle to run; to judge its work, read its audit."
        return "Tell its agent in its session, or press Esc there to stop it."

    def may_vanish(self, case: AnyCase) -> bool:
        """Asked of an unfinished run, as it was last seen, once it has gone: whether that is no loss."""
        return False

    def beat(self, case: AnyCase, now: datetime) -> "Action | None":
        """The heartbeat that --beat should send now."""
        return None
