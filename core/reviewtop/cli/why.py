"""`why`: one run's reasoning."""

from argparse import Namespace

from reviewtop.cli.context import Context
from reviewtop.cli.documents import print_document, run_json, step_json, time_json
from reviewtop.cli.prose import finding_lines, step_lines, table
from reviewtop.model.times import iso
from reviewtop.model.verdict import Step
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.loop import loop_answer, loop_checks, loop_continues
from reviewtop.spec.rules.reasoning import cycle_reason


def why(arguments: Namespace) -> int:
    context = Context(arguments)
    snapshot = context.snapshot()
    run = context.run(snapshot)
    verdict, cycles = run.verdict, []
    checks: tuple[Step, ...] = ()
    if isinstance(run, SpecRun):
        checks = loop_checks(run.files, run.analysis.loop_gate, run.around)
        issue = run.analysis.convergence.issue
        cycles = [
            (cycle, cycle_reason(cycle, context.policy)) for cycle in (issue.open_cycles if issue else ())
        ]

    if arguments.json:
        loop = (
            {"continues": loop_continues(checks), "steps": list(map(step_json, checks))} if checks else None
        )
        reasoning = {
            "steps": list(map(step_json, verdict.steps)),
            "cycles": [
                {
                    "task": c.task,
                    "time": time_json(c.time),
                    "source": c.label,
                    "deferred": c.deferred,
                    "rounds": c.rounds,
                    "reason": reason,
                }
                for c, reason in cycles
            ],
            "will_the_loop_continue": loop,
            "would_change": verdict.would_change,
            "not_known": verdict.not_known,
        }
        print_document(
            {"now": iso(snapshot.now), "replay": arguments.at is not None}
            | run_json(run, snapshot.now)
            | reasoning
        )
        return 0

    replay = f"REPLAY as of {iso(snapshot.now)}: " if arguments.at is not None else ""
    cycle_rows = [
        (f"  {time_json(c.time) or 'undated'}", c.label, c.outcome, reason) for c, reason in cycles[-20:]
    ]
    sections = {
        f"{replay}{run.name} is {verdict.attention.label}. {verdict.headline}": [
            f"Next: {verdict.next_step}",
            "",
            *step_lines(verdict.steps),
        ],
        "Review cycles (derived)": list(table(cycle_rows)),
        f"Will the loop continue? {loop_answer(checks)}": list(step_lines(checks, evidence=False)),
        "Findings": [line for finding in run.findings for line in finding_lines(finding)],
        "What would change this": [f"  {line}" for line in verdict.would_change],
        "Not known": [f"  {line}" for line in verdict.not_known],
    }
    print("\n\n".join("\n".join((title, *lines)) for title, lines in sections.items() if lines))
    return 0
