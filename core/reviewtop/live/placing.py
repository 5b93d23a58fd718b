"""What a spec's siblings say about it: whether it is the live one, and what it waits for in an epic."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reviewtop.io.files import stamp
from reviewtop.live.discovery import Project
from reviewtop.live.tracked_spec import TrackedSpec
from reviewtop.spec.evidence import Evidence, Placement
from reviewtop.spec.parse.epics import Epic
from reviewtop.spec.parse.files import SPECKIT_STATE, STATE
from reviewtop.spec.rules.liveness import counts_disagree
from reviewtop.spec.rules.standing import is_executing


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
