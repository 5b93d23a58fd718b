"""superpowers as a format. Most projects have none of it, so all but its search is imported when needed."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from reviewtop.formats.superpowers.clues import CLUES
from reviewtop.formats.superpowers.find import find_runs, has_runs, is_home
from reviewtop.formats.superpowers.parse.files import LEDGER, PLAN
from reviewtop.model.audit import Remark
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.model.verdict import Finding
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import Parser, Parsers, RunFiles
from reviewtop.runs.format import Format, Found
from reviewtop.runs.rules.asking import Question

if TYPE_CHECKING:
    from reviewtop.formats.superpowers.case import LedgerCase
    from reviewtop.runs.history.story import Dating, Story


def _ledger(text: str, file: str) -> object:
    from reviewtop.formats.superpowers.parse.ledger import parse_ledger

    return parse_ledger(text, file)


def _plan(text: str, file: str) -> object:
    from reviewtop.formats.superpowers.parse.plan import parse_plan

    return parse_plan(text, file)


class Superpowers(Format["LedgerCase"]):
    name = "superpowers"
    parsers: ClassVar[Parsers] = {LEDGER: Parser(_ledger), PLAN: Parser(_plan)}
    deletes_its_files = ticks_apart = True
    where = ".superpowers/sdd/NAME/"
    clues = CLUES

    def find(self, project: Path, parts: Sequence[Path]) -> Found:
        return find_runs(project)

    def is_project(self, folder: Path) -> bool:
        return has_runs(folder)

    def encloses(self, folder: Path) -> bool:
        return ".superpowers" in folder.parts[-3:]

    def is_run(self, folder: Path) -> bool:
        return is_home(folder.parent)

    def is_part(self, folder: Path) -> bool:
        return is_home(folder) or is_home(folder.parent)

    def facts(self, files: RunFiles, acts: Sequence[RoundAction], settings: Settings) -> Facts:
        from reviewtop.formats.superpowers.facts import analyse

        return analyse(files)

    def case(self, evidence: Evidence, now: datetime) -> "LedgerCase":
        from reviewtop.formats.superpowers.case import weigh

        return weigh(evidence, self.name, now)

    def questions(self) -> Sequence["Question[LedgerCase]"]:
        from reviewtop.formats.superpowers.rules.questions import QUESTIONS

        return QUESTIONS

    def findings(self, case: "LedgerCase") -> Iterable[Finding]:
        from reviewtop.formats.superpowers.rules.questions import findings

        return findings(case)

    def would_change(self, case: "LedgerCase") -> Iterator[str]:
        if case.blockers:
            yield "A later round or a completion of that task, in the ledger: no longer blocked."
        if not case.files.gone:
            yield from super().would_change(case)

    def not_known(self, case: "LedgerCase") -> Iterator[str]:
        if (gone := case.files.gone) and not gone.witnessed:
            yield "What the ledger said last: it was deleted while no watcher ran."
        if case.facts.convergence.issue:
            yield "The reviewer's own words, which are saved nowhere; and any round that is not yet logged."
        yield from super().not_known(case)

    def story(self, case: "LedgerCase", dated: "Dating", most_routine: int | None) -> "Story":
        from reviewtop.formats.superpowers.story import tell

        return tell(case, dated)

    def remarks(self, case: "LedgerCase") -> Iterable[Remark]:
        from reviewtop.formats.superpowers.story import remarks

        return remarks(case)
