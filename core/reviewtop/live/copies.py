"""Tells a run from the copies of it that the repository's other worktrees hold."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec.structs import replace

from reviewtop.io.git import Repository
from reviewtop.live.tracked_spec import TrackedSpec


def leading_copies(specs: Collection[TrackedSpec]) -> Iterator[TrackedSpec]:
    """Each spec worth showing. One that was left behind learns which worktree the run went on in."""
    groups: dict[object, list[TrackedSpec]] = defaultdict(list)
    for spec in specs:
        groups[_identity(spec.project.repository, spec.folder)].append(spec)
    for copies in groups.values():
        leader = max(copies, key=lambda spec: (spec.evidence.last_written, spec.place.is_current))
        for spec in copies:
            if spec is leader or spec.reader.digests != leader.reader.digests:
                # An edit to a copy that is further behind is not the run going on.
                overtaken = (
                    spec is not leader and leader.reader.files.tasks.done >= spec.reader.files.tasks.done
                )
                moved_to = leader.project.root if overtaken else None
                if moved_to != spec.evidence.moved_to:
                    spec.evidence = replace(spec.evidence, moved_to=moved_to)
                yield spec


def _identity(repository: Repository | None, folder: Path) -> object:
    """The same for a spec's copy in each worktree."""
    return (repository.common_dir, str(folder).removeprefix(str(repository.root))) if repository else folder
