"""Tells a run from the copies of it that the repository's other worktrees hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from reviewtop.live.tracked_spec import TrackedSpec
from reviewtop.model.times import EARLIEST


def leading_copies(specs: Iterable[TrackedSpec]) -> Iterator[tuple[TrackedSpec, Path | None]]:
    """Each spec worth showing, with the worktree that it went on in if it was left behind."""
    groups: dict[object, list[TrackedSpec]] = defaultdict(list)
    for spec in specs:
        groups[spec.lineage].append(spec)
    for first, *others in groups.values():
        if not others:
            yield first, None
            continue
        leader = max(
            (first, *others), key=lambda spec: max((c.time for c in spec.changes()), default=EARLIEST)
        )
        yield leader, None
        for spec in (first, *others):
            if spec is not leader and spec.reader.checksums != leader.reader.checksums:
                yield spec, leader.checkout.project.root
