"""What a run's siblings say of it: whether it is the live one, what it waits for, and if it is a copy."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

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
    for copies in groups.values():
        leader, leading = max(copies, key=lambda pair: (pair[1].last_written, pair[0].home.is_current))
        for run, outline in copies:
            if run is not leader:
                # An edit to a copy that is further behind is not the run going on.
                overtaken = leading.done >= outline.done
                yield run, outline.contents == leading.contents, leader.home.project if overtaken else None
