"""A small run of each format, written for these tests: how it starts, goes on, and ends."""

import json
from typing import NamedTuple


class Sample(NamedTuple):
    name: str
    main: str  # the file that shows its progress
    versions: tuple[
        str, str, str | None
    ]  # of that file: at the start, under way, and finished; None if deleted
    others: dict[str, str]
    extent: str  # while it is under way
    step: str  # what the timeline says of the step that it has then made
    passing: tuple[str, ...] = ()  # of `others`, those that go when it finishes
    obeys: bool = False


def boxes(*lines):
    return tuple(
        "# Tasks\n\n" + "".join(f"- [{'x' if n < done else ' '}] {line}\n" for n, line in enumerate(lines))
        for done in (0, 1, len(lines))
    )


def loop_file(iteration, limit=20, promise='"CHARTED"', session="", started="2026-03-02T09:00:00Z"):
    keys = f"iteration: {iteration}\nsession_id: {session}\nmax_iterations: {limit}\ncompletion_promise: {promise}"
    return f'---\nactive: true\n{keys}\nstarted_at: "{started}"\n---\n\nChart the coast\n'


def ledger(done):
    return f"# SDD ledger — plan: {_PLAN}\n" + "".join(
        f"Task {n + 1}: complete (review clean)\n" for n in range(done)
    )


_PLAN = "docs/superpowers/plans/2026-03-02-survey.md"
_STATE = "specs/coast/.ralph-state.json"
SAMPLES = {
    "ralph": Sample(
        "coast",
        "specs/coast/tasks.md",
        boxes("1.1 Sound the bay", "1.2 Draw the shore"),
        {
            "specs/.current-spec": "coast",
            _STATE: json.dumps({"phase": "execution", "taskIndex": 1, "totalTasks": 2}),
        },
        "1/2 tasks",
        "checked 1.1 Sound the bay",
        passing=(_STATE,),
        obeys=True,
    ),
    "superpowers": Sample(
        "2026-03-02-survey",
        ".superpowers/sdd/2026-03-02-survey/progress.md",
        (ledger(0), ledger(1), ledger(2)),
        {_PLAN: "### Task 1: Sound the bay\n\n### Task 2: Draw the shore\n"},
        "1/2 tasks",
        "checked 1 Sound the bay",
    ),
    "openspec": Sample(
        "add-coast",
        "openspec/changes/add-coast/tasks.md",
        boxes("1.1 Sound the bay", "1.2 Draw the shore"),
        {"openspec/changes/add-coast/proposal.md": "## Why\n\nShips run aground.\n"},
        "1/2 tasks",
        "checked 1.1 Sound the bay",
    ),
    "kiro": Sample(
        "coast-chart",
        ".kiro/specs/coast-chart/tasks.md",
        boxes("1. Sound the bay", "2. Draw the shore"),
        {".kiro/specs/coast-chart/requirements.md": "# Requirements\n"},
        "1/2 tasks",
        "checked 1 Sound the bay",
    ),
    "spec-kit": Sample(
        "001-coast",
        "specs/001-coast/tasks.md",
        boxes("T001 Sound the bay", "T002 [P] Draw the shore"),
        {"specs/001-coast/spec.md": "# The coast\n"},
        "1/2 tasks",
        "checked T001 Sound the bay",
    ),
    "ralph-loop": Sample(
        "ralph-loop",
        ".claude/ralph-loop.local.md",
        (loop_file(1), loop_file(2), None),
        {},
        "iter 2/20",
        "iteration 1: ",
    ),
}
