"""Steps, findings and source lines, as the why view and its relatives show them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from reviewtop.io.lines import SourceFiles
from reviewtop.model.decisions import Decision
from reviewtop.model.text import clean
from reviewtop.model.times import wall_time
from reviewtop.model.verdict import Finding, Ref, Severity, Step, deciding_ref
from reviewtop.runs.audit.cursor import Wording
from reviewtop.runs.audit.parts import parts_of
from reviewtop_tui.dialogs.browser import Item
from reviewtop_tui.widgets.cells import Cells, Line, Page, labelled
from reviewtop_tui.widgets.style import (
    ACCENT,
    ANSWER_COLOURS,
    BAD,
    DOUBT,
    MUTED,
    SEVERITY,
    advice,
    column,
    muted,
    text,
)

PastContents = Mapping[str, bytes] | None

_SEVERITY_MARKS = {Severity.ERROR: "■ ", Severity.WARNING: "! ", Severity.NOTE: "· "}
_LABEL, _LONGEST_TEXT = 9, 4000
_BOLD_BULLET = re.compile(r"^( *- )\*\*(.+?)\*\*", re.MULTILINE)
_TICKS = {True: "✓", False: "✗", None: "?"}


def step_table(steps: Sequence[Step]) -> list[Cells]:
    """For a past decision, of which only the deciding answer matters now."""
    rows = []
    for step in steps:
        style = "bold" if step.deciding else ""
        lead = text(("► " if step.deciding else "  ", ACCENT), (f"{step.word:<4}", style))
        rows.append(Cells(lead, text((f"{step.question} ", style), (said_of(step), style or MUTED))))
    return rows


def said_of(step: Step) -> str:
    return ("~" if step.inferred else "") + step.detail


def step_in_full(step: Step, past: PastContents, style: str) -> Page:
    """Reads files, as everything below does."""
    said = {"decided the verdict": step.deciding, "inferred, not recorded": step.inferred}
    notes = "; ".join(note for note, holds in said.items() if holds)
    answer = text(
        (step.word, f"bold {style}".strip()), f": {step.detail}", muted(f" ({notes})" if notes else "")
    )
    return [answer, *_rules([step]), *sources(step.refs, past)]


def steps_in_full(steps: Sequence[Step], log: str, past: PastContents) -> Page:
    refs = dict.fromkeys(
        ref for step in sorted(steps, key=lambda step: not step.deciding) for ref in step.refs
    )
    logged: Page = ["", (log, ACCENT if steps else "")] if log else []
    rules = _rules(step for step in steps if step.deciding)
    return [*([""] if steps else []), *step_table(steps), *logged, *rules, *sources(refs, past)]


def checklist(checks: Sequence[Step], past: PastContents) -> Page:
    """Whatever fails comes with its rule and its lines."""
    width = max((len(check.question) for check in checks), default=0) + 2
    rows = [
        Cells(
            text((f"{_TICKS[check.answer]} ", ANSWER_COLOURS[check.answer]), column(check.question, width)),
            (check.detail, BAD if check.answer is False else MUTED),
        )
        for check in checks
    ]
    failing = [check for check in checks if check.answer is False]
    return [*rows, *_rules(failing), *sources([ref for check in failing for ref in check.refs], past)]


def _rules(steps: Iterable[Step]) -> Page:
    return [line for step in steps if step.rule for line in ("", labelled("Rule", step.rule, 4))]


def finding_row(finding: Finding) -> Cells:
    """A doubt's sentence comes late to its point, so its row says first what kind it is."""
    style = SEVERITY[finding.severity]
    if finding.is_doubt and finding.task:
        kind = finding.code.replace("_", " ")
        said = text((finding.task, "bold"), f" {kind}  ", muted(finding.message))
        return Cells((DOUBT, f"bold {style}"), said)
    return Cells((_SEVERITY_MARKS[finding.severity], f"bold {style}"), finding.message)


def finding_in_full(finding: Finding, past: PastContents) -> Page:
    fix = labelled("Fix", advice(finding.fix), 3)
    return [(finding.message, "bold"), "", fix, *sources([finding.ref] if finding.ref else [], past)]


def sources(refs: Iterable[Ref], past: PastContents, context: int = 1) -> Page:
    lines: list[Line] = []
    files = SourceFiles(past)
    for ref in refs:
        source = files.excerpt(ref, context)
        if source.lines:
            lines += ["", text((ref.label, ACCENT), muted(f"  {source.note}"))]
            width = len(str(source.lines[-1].number))
            for line in source.lines:
                rule, words = "┃ " if line.cited else "│ ", line.text.expandtabs(4)
                body = words if line.cited else muted(words[:400])
                lead, hang = muted(f"{line.number:>{width}} {rule}"), muted(f"{'':>{width}} {rule}")
                lines.append(Cells(lead, body, hang=hang, verbatim=True, is_cut=not line.cited))
    return lines


def task_in_full(ref: Ref, past: PastContents) -> Page:
    """Its parts under their labels. One with no body is shown as it is written."""
    body = "\n".join(line.text for line in SourceFiles(past).excerpt(ref, 0).lines[1:])
    parts = [part for part in parts_of(Wording("", "", body, False, ""))[1:] if part.text]
    return [part_of_a_task(part.label, part.text) for part in parts] or sources([ref], past, 0)[1:]


def part_of_a_task(label: str, words: str) -> Cells:
    if len(label) > _LABEL:
        return Cells("", text(muted(f"{clean(label)}: "), unfenced(words)))
    return labelled(clean(label), unfenced(words), _LABEL) if label else Cells("", unfenced(words))


def unfenced(words: str) -> str:
    """Without the fences around a block of code or the stars around a step, and not without end."""
    lines = clean(words[:_LONGEST_TEXT]).expandtabs(4).split("\n")
    kept = "\n".join(line for line in lines if not (line.strip().startswith("```") and line.count("`") == 3))
    return _BOLD_BULLET.sub(r"\1\2", kept) + ("…" if len(words) > _LONGEST_TEXT else "")


def time_column(times: list[datetime | None], now: datetime) -> list[str]:
    written = [wall_time(time, now) if time else "undated" for time in times]
    width = max(map(len, written), default=0)
    return [f"{time:>{width}}  " for time in written]


def decision_item(entry: Decision, past: PastContents, label: Line) -> Item:
    def detail() -> Page:
        return [(entry.summary, "bold"), *steps_in_full(entry.steps, entry.detail, past)]

    task = entry.task if entry.kind == "cycle" else ""
    title = f"Review cycle on task {task}" if task else entry.kind.capitalize()
    return Item(label, detail, title, deciding_ref(entry.steps), entry.time, task=task)
