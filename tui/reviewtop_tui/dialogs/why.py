"""Why a run has its verdict: the question that decided, the others that bear on it, and what comes next."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from reviewtop.model.text import plural
from reviewtop.model.times import wall_time
from reviewtop.model.verdict import Attention, Step, deciding_ref
from reviewtop.runs.detail import Detail
from reviewtop.runs.spec_run import SpecRun
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.browser import Browser, Item, heading
from reviewtop_tui.dialogs.evidence import checklist, said_of, step_in_full
from reviewtop_tui.dialogs.ralph import cycle_items
from reviewtop_tui.widgets.cells import Cells, Page
from reviewtop_tui.widgets.style import BAD, GOOD, MUTED, WARN, Part, advice, column, muted, text
from reviewtop_tui.widgets.wording import answer_lines

_LOOP = "Will the loop continue?"
_MARKS = {GOOD: "✓ ", BAD: "✗ ", WARN: "? ", MUTED: "· "}


def why_view(run: Detail, now: datetime) -> Dialog:
    steps = run.verdict.steps
    bearing = [step for step in steps if not step.deciding and _bears(step, run)]
    rest = [step for step in steps if not (step.deciding or step in bearing)]
    width = max(map(len, (_LOOP, *(step.question for step in steps)))) + 1
    item = partial(_step_item, run, width)
    others = [*map(item, sorted(bearing, key=lambda step: step.is_good is not False))]
    if len(rest) == 1:
        others.append(item(rest[0]))
    elif rest:
        label = muted(f"▸ {plural(len(rest), 'more question')} that found nothing of note")
        folded = [*map(item, rest)]
        others.append(Item(label, partial(_answers, run, rest), "The other questions", folded=folded))
    groups = {
        "What decided it": [item(step) for step in steps if step.deciding],
        "What else was asked": others,
        "What comes next": list(_outlook(run, width)),
    }
    items = [row for title, rows in groups.items() if rows for row in (heading(title), *rows)]
    title = f"Why? {run.name}, as of {wall_time(now, now)}"
    return Browser(title, "Questions", [*items, *cycle_items(run, now)], 0, answer_lines(run), share=0.55)


def _is_over(run: Detail) -> bool:
    return run.summary.is_put_away or (isinstance(run, SpecRun) and run.case.life.finished)


def _bears(step: Step, run: Detail) -> bool:
    """Trouble that is absent does not, and nor does a silence in a run that has ended."""
    if _is_over(run):
        return step.answer is True and step.hoped is not None
    return step.hoped is not None and (step.answer is not False or step.is_good is False)


def _tone(step: Step, run: Detail) -> str:
    if step.answer is None:
        return WARN if step.deciding else MUTED
    if step.deciding and run.verdict.attention in (Attention.NEEDS_YOU, Attention.AT_RISK):
        return BAD
    is_expected = not step.answer and (
        run.verdict.attention is Attention.IDLE or (_is_over(run) and not step.deciding)
    )
    if step.is_good is None or (is_expected and not step.is_good):
        return MUTED
    return GOOD if step.is_good else BAD


def _row(question: str, word: str, tone: str, said: Part, width: int, style: str = "") -> Cells:
    answer = (f"{word:<4}", f"bold {tone}")
    return Cells(text((_MARKS[tone], tone), column((question, style), width), answer), said)


def _step_item(run: Detail, width: int, step: Step) -> Item:
    tone, style = _tone(step, run), "bold" if step.deciding else ""
    label = _row(step.question, step.word, tone, (said_of(step), style or MUTED), width, style)
    return Item(
        label, partial(step_in_full, step, run.past_contents, tone), step.question, deciding_ref([step])
    )


def _answers(run: Detail, steps: list[Step]) -> Page:
    toned = ((step, _tone(step, run)) for step in steps)
    return [
        Cells(
            (_MARKS[tone], tone),
            text(f"{step.question} ", (step.word, f"bold {tone}"), muted(f" {said_of(step)}")),
        )
        for step, tone in toned
    ]


def _outlook(run: Detail, width: int) -> Iterator[Item]:
    if isinstance(run, SpecRun) and (outlook := run.case.standing.outlook) and not run.case.life.finished:
        checks, stops, restart = outlook.checks, outlook.obstacles, outlook.restart
        tone = {True: GOOD, False: BAD, None: MUTED}[outlook.continues]
        if stops and all(stop.hoped is None for stop in stops):
            tone = MUTED  # it never had a loop
        word = {True: "YES", False: "NO", None: "?"}[outlook.continues]
        label = _row(_LOOP, word, tone, muted("; ".join(stop.detail for stop in stops)), width)

        def in_full() -> Page:
            said = text((outlook.answer, f"bold {tone}"))
            return [
                said,
                "",
                *checklist(checks, run.past_contents),
                "",
                advice(restart if stops else "", MUTED),
            ]

        yield Item(label, in_full, _LOOP, deciding_ref(stops))
    verdict = run.verdict
    for title, said in (
        ("What would change this", verdict.would_change),
        ("What is not known", verdict.not_known),
    ):
        if said:
            yield Item(f"  {title}", partial(_bullets, said), title)


def _bullets(sentences: tuple[str, ...]) -> Page:
    return [Cells(muted("• "), advice(sentence)) for sentence in sentences]
