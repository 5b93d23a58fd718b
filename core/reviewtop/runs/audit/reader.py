"""Reads a run's commits and the versions of its task list, each only once."""

import sys
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from reviewtop.io.files import decode
from reviewtop.io.git import FileEdit, Repository
from reviewtop.io.lines import markdown_lines
from reviewtop.journal.summaries import mark_of
from reviewtop.model.commits import Commit
from reviewtop.runs.audit.cursor import Cursor
from reviewtop.runs.audit.ledger import Edit, Ledger, record
from reviewtop.runs.audit.weakened import TELLTALE, Weakening, is_config, is_source, is_test, weakenings
from reviewtop.runs.detail import OnProgress
from reviewtop.runs.history.attribution import BoxChange
from reviewtop.runs.sources.versions import FileHistory, KnownVersion

COMMITS_AT_ONCE = 500
_MOST_SEARCHED = 1500  # test and config files in that many commits; an import of a whole tree has more


class CommitReading(Struct, frozen=True, array_like=True):
    paths: tuple[str, ...]  # from the repository's root
    weakenings: tuple[Weakening, ...] = ()


class Memory(Struct):
    """All that has been read. The journal keeps it between commands."""

    code: str
    commits: dict[str, CommitReading] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=dict)
    boxes: list[BoxChange] = field(default_factory=list)
    versions: int = 0  # of the task list, in the ledger
    versions_mark: str = ""
    lost: int = 0  # of those, how many could not be read


def read_commits(
    memory: Memory, repository: Repository, commits: Sequence[Commit], progress: OnProgress
) -> None:
    """Raises `GitUnavailable`."""
    unread = [commit.sha for commit in commits if commit.sha not in memory.commits]
    for start in range(0, len(unread), COMMITS_AT_ONCE):
        progress(start, len(unread))
        edits = repository.edits(unread[start : start + COMMITS_AT_ONCE])
        weakened = _weakenings(repository, edits)
        for sha, changed in edits.items():
            paths = tuple(sys.intern(edit.path) for edit in changed)  # a project's runs share their commits
            memory.commits[sha] = CommitReading(paths, weakened.get(sha, ()))


def _weakenings(
    repository: Repository, edits: Mapping[str, list[FileEdit]]
) -> dict[str, tuple[Weakening, ...]]:
    paths = {edit.path for changed in edits.values() for edit in changed}
    watched = {path for path in paths if is_test(path) or is_config(path)}
    shas = [sha for sha, changed in edits.items() if any(edit.path in watched for edit in changed)]
    suspect = repository.edits(shas, sorted(watched)[:_MOST_SEARCHED], TELLTALE)
    for sha in shas:
        # Deleted tests may have moved to any of its other test files.
        if any(edit.path in watched and not edit.after for edit in edits[sha]):
            suspect[sha] = [edit for edit in edits[sha] if edit.path in watched]
    found = {}
    ids = [
        blob for changed in suspect.values() for edit in changed for blob in (edit.before, edit.after) if blob
    ]
    blobs = repository.blobs(ids)
    for sha, changed in suspect.items():
        texts = {
            edit.path: (
                decode((edit.before and next(blobs)) or b""),
                edit.after and decode(next(blobs) or b""),
            )
            for edit in changed
        }
        deletes_source = any(not e.after and is_source(e.path) and e.path not in watched for e in edits[sha])
        found[sha] = tuple(weakenings(texts, deletes_source))
    return found


def read_versions(
    memory: Memory,
    history: FileHistory,
    versions: Sequence[KnownVersion],
    cursor: Cursor,
    progress: OnProgress,
) -> None:
    """`versions` are oldest first. Each is compared with the one that its own commit changed."""
    keys = [version.key for version in versions]
    if mark_of(keys[: memory.versions]) != memory.versions_mark:
        memory.ledger, memory.boxes, memory.versions, memory.lost = {}, [], 0, 0
    steps: list[tuple[int | str | bytes | None, KnownVersion | None]] = []
    for position in range(memory.versions, len(versions)):
        bases, previous = versions[position].bases, keys[position - 1] if position else None
        before = bases[0] if len(bases) == 1 else previous
        steps += [(before, None)] if before and (not steps or steps[-1][0] != before) else []
        steps.append((keys[position], versions[position]))
    memory.versions_mark = ""  # so that a reading that is cut off is begun anew
    contents = history.contents(history.location.ticks, [key for key, _ in steps])
    for done, ((_, version), data) in enumerate(zip(steps, contents, strict=True)):
        progress(done, len(steps))
        if data is None:
            memory.lost += version is not None
        elif version:
            memory.boxes += step(memory.ledger, cursor, data, Edit(version.time, version.commit))
        else:
            cursor.move_to(markdown_lines(decode(data)))
    memory.versions, memory.versions_mark = len(keys), mark_of(keys)


def step(ledger: Ledger, cursor: Cursor, data: bytes, edit: Edit) -> list[BoxChange]:
    arrived = not cursor.tasks
    before, after = cursor.move_to(markdown_lines(decode(data)))
    changed = record(ledger, before, after, cursor.tasks, edit)
    return [BoxChange(task.name, task.done, edit.time, edit.commit, arrived) for task in changed]
