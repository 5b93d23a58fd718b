"""What a run's siblings say of it: whether it is the live one, what it waits for, and if it is a copy."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from reviewtop.model.agents import Agent, Role
from reviewtop.model.times import EARLIEST
from reviewtop.runs.evidence import Placement
from reviewtop.watch.tracked import Outline, TrackedRun

Outlined = list[tuple[TrackedRun, Outline]]


def placements(runs: Outlined) -> Iterator[tuple[TrackedRun, Placement]]:
    """For the runs of one format in one project."""
    rivals = [(run, outline) for run, outline in runs if outline.could_be_live and not run.home.has_pointer]
    live = max(rivals, key=lambda pair: pair[1].last_written)[0] if rivals else None
    has_needs = any(run.home.needs for run, _ in runs)
    complete = {run.location.name: outline.complete for run, outline in runs} if has_needs else {}
    for run, _ in runs:
        place = replace(run.home, in_hand=True) if run is live else run.home
        lacking = tuple(name for name, said_done in place.needs if not complete.get(name, said_done))
        yield run, replace(place, waits_for=lacking) if lacking else place


def lesser_copies(runs: Outlined) -> Iterator[tuple[TrackedRun, bool, Path | None]]:
    """Each copy that a repository's worktrees hold, bar the leading one: whether it is identical to that,
    and the worktree in which the run went on, if it was left behind."""
    groups: dict[object, Outlined] = defaultdict(list)
    for run, outline in runs:
        if repository := run.shared.git.repository:
            groups[repository.common_dir, run.location.id.removeprefix(str(repository.root))].append(
                (run, outline)
            )
    for copies in (copies for copies in groups.values() if len(copies) > 1):
        executors = {run: _executor(run) for run, _ in copies}
        staffed = {run for run, executor in executors.items() if executor and not executor.moved_to}
        newest = max(copies, key=lambda pair: (pair[1].last_written, pair[0].home.is_current))
        # A fresh checkout is newer than the copy that is being worked on, and must not hide its executor.
        alike = (pair for pair in (newest, *copies) if pair[1].contents == newest[1].contents)
        leader, leading = next((pair for pair in alike if pair[0] in staffed), newest)
        for run, outline in copies:
            if run is leader:
                continue
            # An edit to a copy that is further behind is not the run going on.
            overtaken = leading.done >= outline.done
            if (executor := executors[run]) and executor.moved_to:
                # The state file is seldom committed. Where it stayed behind, so does the loop.
                overtaken = overtaken and (leading.could_be_live or leading.complete)
            elif executor and leader not in staffed:
                # Its subagents may have worktrees of their own.
                went_on_later = leading.last_written > (executor.last_event or EARLIEST)
                overtaken = leading.done > outline.done and went_on_later
            yield run, outline.contents == leading.contents, leader.home.project if overtaken else None


def _executor(run: TrackedRun) -> Agent | None:
    agents, _ = run.shared.agents.of(run.location.folder, run.home.in_hand or run.place.in_hand)
    return next((agent for agent in agents if agent.role is Role.EXECUTOR), None)
