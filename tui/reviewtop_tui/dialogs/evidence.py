"""Steps, findings and source lines, as the why view and its relatives show them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from textual.content import Content

from reviewtop.io.lines import SourceFiles
from reviewtop.model.decisions import Decision
from reviewtop.model.times import wall_time
from reviewtop.model.verdict import Finding, Ref, Step, deciding_ref
from reviewtop_tui.dialogs.base import Item
from reviewtop_tui.widgets.style import ACCENT, BAD, MUTED, SEVERITY, Part, column, muted, stack, text

PastContents = Mapping[str, bytes] | None

_TICKS = {True: "✓", False: "✗", None: "?"}


def step_row(step: Step, question_width: int) -> Content:
    style = "bold" if step.deciding else ""
    return text(
        ("► " if step.deciding else "  ", ACCENT),
        column((step.question, style), question_width + 1),
        (f"{step.word:<4}", style),
        (("~" if step.inferred else "") + step.detail, style or MUTED),
    )


def step_table(steps: Sequence[Step]) -> list[Content]:
    width = max((len(step.question) for step in steps), default=0)
    return [step_row(step, width) for step in steps]


def step_in_full(step: Step, past: PastContents) -> Content:
    """Reads files, as everything below does."""
    said = {"decided the verdict": step.deciding, "inferred, not recorded": step.inferred}
    notes = "; ".join(note for note, holds in said.items() if holds)
    lines: list[Part] = [
        text(
            (f"{step.question} {step.word}", "bold"),
            f": {step.detail}",
            muted(f" ({notes})" if notes else ""),
        )
    ]
    if step.rule:
        lines.append(text(muted("Rule: "), step.rule))
    return stack((*lines, *sources(step.refs, past)))


def steps_in_full(steps: Sequence[Step], log: str, past: PastContents) -> Content:
    refs = dict.fromkeys(
        ref for step in sorted(steps, key=lambda step: not step.deciding) for ref in step.refs
    )
    rules = [text(muted("Rule: "), step.rule) for step in steps if step.deciding and step.rule]
    return stack(
        (*step_table(steps), *([(log, ACCENT if steps else "")] if log else []), *rules, *sources(refs, past))
    )


def checklist(checks: Sequence[Step], past: PastContents) -> Content:
    """Whatever fails comes with its rule and its lines."""
    rows = [
        text(
            (f"{_TICKS[check.answer]} ", BAD if check.answer is False else MUTED),
            column(check.question, 19),
            (check.detail, BAD if check.answer is False else MUTED),
        )
        for check in checks
    ]
    failing = [check for check in checks if check.answer is False]
    rules = [text(muted("Rule: "), check.rule) for check in failing if check.rule]
    return stack((*rows, *rules, *sources([ref for check in failing for ref in check.refs], past)))


def finding_row(finding: Finding) -> Content:
    return text((f"{finding.severity.upper():<8}", SEVERITY[finding.severity]), finding.message)


def finding_in_full(finding: Finding, past: PastContents) -> Content:
    lines = [
        text((finding.message, "bold"), muted(f" ({finding.code})")),
        text(("Fix: ", ACCENT), finding.fix),
    ]
    return stack((*lines, *sources([finding.ref] if finding.ref else [], past)))


def sources(refs: Iterable[Ref], past: PastContents, context: int = 1) -> list[Content]:
    lines, files = [], SourceFiles(past)
    for ref in refs:
        source = files.excerpt(ref, context)
        if source.lines:
            lines += [Content(), text((ref.label, ACCENT), muted(f"  {source.note}"))]
            width = len(str(source.lines[-1].number))
            lines += [
                text(
                    muted(f"{line.number:>{width}} {'┃' if line.cited else '│'} "),
                    line.text.expandtabs(4)
                    if line.cited
                    else muted(line.text[:60] + "…" if len(line.text) > 60 else line.text),
                )
                for line in source.lines
            ]
    return lines


def time_column(times: list[datetime | None], now: datetime) -> list[str]:
    written = [wall_time(time, now) if time else "undated" for time in times]
    width = max(map(len, written), default=0)
    return [f"{time:>{width}}  " for time in written]


def decision_item(entry: Decision, past: PastContents, label: Content) -> Item:
    def detail() -> Content:
        return stack(((entry.summary, "bold"), steps_in_full(entry.steps, entry.detail, past)))

    return Item(
        label, detail, deciding_ref(entry.steps), entry.time, task=entry.task if entry.kind == "cycle" else ""
    )
