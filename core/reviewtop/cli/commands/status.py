"""`status` and `doctor`: every run at once."""

import sys

from reviewtop.cli.context import Context, with_context
from reviewtop.cli.options import AT, JSON, JUDGING, NOW, PATHS, command, flag, together
from reviewtop.cli.output import print_document, shown_time, status_json, warn
from reviewtop.model.audit import reservations
from reviewtop.model.documents import finding_json
from reviewtop.model.errors import UsageError
from reviewtop.model.prose import finding_lines, table
from reviewtop.model.text import one_line, plural, some
from reviewtop.model.times import iso
from reviewtop.model.verdict import Attention, Severity
from reviewtop.watch.discovery import looked_for
from reviewtop.watch.snapshot import Snapshot, put_away_label

_MOST_PUT_AWAY, _MOST_NAMED = 5, 3


@command("status", "where every run stands")
@together(PATHS, JSON, NOW, AT, JUDGING)
@flag("--check", "exit with 1 if any run needs you or is unknown")
@flag("--line", "one short line, for a tmux status bar")
@flag("--all", "on a terminal, also list the finished and dormant runs", "unfolded")
@with_context
def status(context: Context, as_json: bool, check: bool, line: bool, unfolded: bool) -> int:
    if as_json and line:
        raise UsageError("Choose one of --json and --line.")
    return print_status(context, as_json, check, line, unfolded)


def print_status(
    context: Context, as_json: bool = False, check: bool = False, line: bool = False, unfolded: bool = False
) -> int:
    snapshot = context.snapshot(opens_all=as_json, documents=as_json)
    if as_json:
        print_document(status_json(snapshot) | {"replay": context.at is not None})
    elif line:
        print(_status_line(snapshot))
    else:
        if context.at:
            print(f"REPLAY as of {shown_time(snapshot.now)}\n")
        _print_runs(snapshot, folds=sys.stdout.isatty() and not unfolded)
        warn(problem.message for problem in snapshot.problems)
    return int(check and any(attention.is_alarming for attention in snapshot.tally()))


@command("doctor", "findings and their fixes")
@together(PATHS, JSON, NOW, JUDGING)
@with_context
def doctor(context: Context, as_json: bool) -> int:
    snapshot = context.snapshot()
    titles = snapshot.titles()
    groups = [("reviewtop", None, snapshot.problems), *((titles[r.id], r, r.findings) for r in snapshot.runs)]
    findings = [finding for _, _, found in groups for finding in found]
    if as_json:
        listed = [
            {"run": run and run.name, "host": run and run.host, "path": run and str(run.path)}
            | finding_json(finding)
            for _, run, found in groups
            for finding in found
        ]
        print_document({"now": iso(snapshot.now), "findings": listed})
    elif not findings:
        print(f"No findings in {plural(len(snapshot.runs), 'run')}.")
    else:
        sections = [
            [title, *(line for f in found for line in finding_lines(f))]
            for title, _, found in groups
            if found
        ]
        print("\n\n".join(map("\n".join, sections)))
    return int(any(finding.severity is not Severity.NOTE for finding in findings))


def _print_runs(snapshot: Snapshot, folds: bool) -> None:
    if not snapshot.runs:
        print("No runs found. Looked in:")
        print("\n".join(f"  {one_line(str(path), 400)}" for path in snapshot.searched))
        print("Looked for:", *(f"  {line}" for line in table(looked_for())), sep="\n")
        print("To name a project, a folder of them, or one run's folder: reviewtop status PATH")
        print("To see what a run looks like: reviewtop demo")
        return
    titles, folded = snapshot.titles(), [run for run in snapshot.runs if folds and run.is_put_away]
    folded = folded if len(folded) > _MOST_PUT_AWAY else []
    listed = [run for run in snapshot.runs if not (folded and run.is_put_away)]
    seen = dict.fromkeys(snapshot.acknowledged, "(acknowledged) ")
    rows = [
        (r.conclusion.attention.label, titles[r.id], r.extent, seen.get(r.id, "") + r.conclusion.headline)
        for r in listed
    ]
    for run, line in zip(listed, table(rows), strict=True):
        print(line)
        is_plain = run.is_done and not (run.conclusion.task or run.serious_findings)
        if run.conclusion.calls_for_action and not (run.dormant or is_plain) and run.id not in seen:
            print(f"  Next: {run.conclusion.next_step}")
    if folded:
        print(f"{put_away_label(folded)}: --all lists them")
    if count := sum(len(run.serious_findings) for run in listed):
        print(f"\n{plural(count, 'serious finding')} in these runs: see reviewtop doctor")


def _status_line(snapshot: Snapshot) -> str:
    parts = []
    for attention, count in snapshot.tally().items():
        parts.append(
            f"{count} {attention.label if attention is Attention.NEEDS_YOU else attention.label.lower()}"
        )
        if attention is Attention.NEEDS_YOU:
            runs = (run for run in snapshot.runs if run.id not in snapshot.acknowledged)
            names = [one_line(run.full_name, 40) for run in runs if run.conclusion.attention is attention]
            parts[-1] += f" ({some(names, _MOST_NAMED).replace('#', '')})"  # tmux expands what follows a #
        if attention is Attention.DONE:
            parts[-1] += _reservations(snapshot)
    parts += [f"{count} {name}" for name, count in snapshot.set_aside().items()]
    return ", ".join(parts) or "no runs"


def _reservations(snapshot: Snapshot) -> str:
    """About the tasks of the runs that have lately finished."""
    runs = [r for r in snapshot.runs if r.is_done and not r.dormant and r.id not in snapshot.acknowledged]
    doubts = [(run.id, doubt.task) for run in runs for doubt in run.doubts]
    in_doubt, others = len({each for each in doubts if each[1]}), sum(not task for _, task in doubts)
    counts = reservations(in_doubt, others, sum(run.unreviewed for run in runs))
    return f" ({', '.join(counts)})" if counts else ""
