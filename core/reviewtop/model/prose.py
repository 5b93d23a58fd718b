"""The plain text that several commands share."""

from collections.abc import Iterable, Iterator, Sequence

from reviewtop.model.verdict import Finding, Step

Sections = dict[str, Iterable[str]]  # lines, by title


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Aligned columns; the last runs on."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width).rstrip()


def step_lines(steps: Sequence[Step], evidence: bool = True) -> Iterator[str]:
    rows = [
        (
            f"{'>' if step.deciding else ' '} {step.question}",
            step.word,
            step.detail + (" (inferred)" if step.inferred else ""),
        )
        for step in steps
    ]
    for step, line in zip(steps, table(rows), strict=True):
        yield line
        for ref in step.refs if evidence else ():
            if ref.line:
                yield f"      {ref.label}  {ref.excerpt}".rstrip()
        if step.deciding and step.rule:
            yield f"      Rule: {step.rule}"


def finding_lines(finding: Finding) -> Iterator[str]:
    yield f"  {finding.severity.upper()} {finding.code}: {finding.message}"
    if finding.ref and finding.ref.line:
        yield f"      {finding.ref.label}  {finding.ref.excerpt[:160]}".rstrip()
    yield f"      Fix: {finding.fix}"
