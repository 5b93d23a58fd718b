"""What a spec's siblings say about it: whether it is the live one, and what it waits for in an epic."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from reviewtop.formats.ralph.parse.files import SPECKIT_STATE, STATE
from reviewtop.formats.ralph.plugins import Epic
from reviewtop.formats.ralph.rules.standing import is_executing
from reviewtop.io.files import stamp
from reviewtop.io.git import Repository
from reviewtop.runs.evidence import Evidence, Placement
from reviewtop.runs.rules.liveness import counts_disagree
from reviewtop.watch.discovery import Project
from reviewtop.watch.tracked_spec import TrackedSpec


def placements(project: Project, specs: Sequence[TrackedSpec]) -> Iterator[tuple[TrackedSpec, Placement]]:
    unpointed = () if project.current else (spec for spec in specs if _could_be_live(spec.evidence))
    live = max(unpointed, key=lambda spec: spec.evidence.last_written, default=None)
    complete = {spec.name: spec.evidence.files.complete for spec in specs} if project.epics else {}
    for spec in specs:
        place = replace(spec.home, in_hand=True) if spec is live else spec.home
        for epic in project.epics:
            place = _in_epic(place, spec, epic, complete)
        yield spec, place


def related_names(project: Project, names: set[str]) -> set[str]:
    """With the specs that must be read to place these."""
    related = set(names)
    for epic in project.epics:
        if not names.isdisjoint((epic.name, *epic.specs)):
            related.update(epic.specs)
    if not project.current and any(spec.name in names for spec in project.specs):
        related.update(s.name for s in project.specs if stamp(s / STATE) or stamp(s / SPECKIT_STATE))
    return related


def _could_be_live(evidence: Evidence) -> bool:
    return is_executing(evidence) and (not evidence.files.complete or counts_disagree(evidence.files))


def _in_epic(place: Placement, spec: TrackedSpec, epic: Epic, complete: dict[str, bool]) -> Placement:
    is_epic = spec.name == epic.name and spec.folder.parent.name == "_epics" and bool(epic.specs)
    if not is_epic and spec.name not in epic.specs:
        return place
    needs = epic.specs if is_epic else epic.specs[spec.name].dependencies
    lacking = (n for n in needs if not complete.get(n, n in epic.specs and epic.specs[n].said_done))
    return replace(place, epic=epic.name, waits_for=tuple(lacking), is_epic=is_epic)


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
