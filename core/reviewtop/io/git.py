"""Reads a repository without disturbing it.

Only committed objects are read. Nothing here looks at the index or compares the work tree, because
those take `index.lock` and run the repository's filters.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from reviewtop.io.files import MAX_FILE_BYTES, Stamp, decode, read_optional, stamp
from reviewtop.io.git_process import GitUnavailable as GitUnavailable
from reviewtop.io.git_process import run_git
from reviewtop.model.commits import Branch, Commit, FileChange
from reviewtop.model.errors import UsageError
from reviewtop.model.text import clean, one_line
from reviewtop.model.times import from_epoch

NO_REPOSITORY = "git unavailable: not in a repository"
_MOST_COMMITS = 5000
_MOST_PATHS = 500
_BLOBS_PER_CALL = 48
_COMMITS_PER_CALL = 500
_CHECKOUT_SECONDS = 0.3
_ABANDONED_LOCK_SECONDS = 30
_PLAIN_DIFF = (
    "--no-ext-diff",
    "--no-textconv",
    "--submodule=short",  # the longer forms run git in the submodule, under its settings
    "--ignore-submodules=none",
    "--no-renames",
    "--no-color",
    f"-O{os.devnull}",
)
_ONE_DIFF = ("-m", "--first-parent", *_PLAIN_DIFF)
# NUL is the one byte that git never prints as part of a name or a message.
_LOG = ("log", "-z", "--format=%H%x00%P%x00%ct%x00%an%x00%s", "--ignore-missing")
_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_END = "--end-of-options"
_PROMISOR = re.compile(r"^\s*(?:promisor\s*=\s*true|partialclone\s*=)", re.IGNORECASE | re.MULTILINE)
_DIED = 128


class FileVersion(Struct, frozen=True, gc=False):
    path: str  # absolute
    blob: str | None  # None where the commit deleted it
    commit: Commit
    bases: tuple[str, ...] = ()  # its blobs in the commit's parents

    def holds(self, data: bytes | None) -> bool:
        return data is not None and self.blob is not None and self.blob in blob_ids(data, self.blob)


class ChangedPaths(Struct, frozen=True):
    commit: Commit
    paths: tuple[str, ...]  # from the root. A merge has none, and a vast commit only its first


class FileEdit(NamedTuple):
    path: str  # from the root
    before: str | None  # a blob; None where there was no file
    after: str | None


class Repository(Struct, frozen=True):
    root: Path
    git_dir: Path
    common_dir: Path

    def worktrees(self) -> list[Path]:
        """The other checkouts, from git's own pointer files, so that looking costs no process."""
        found = [self.common_dir.parent] if self.common_dir.name == ".git" else []
        for pointer in sorted(self.common_dir.glob("worktrees/*/gitdir")):
            if target := read_optional(pointer).strip():
                found.append(Path(os.path.realpath(pointer.parent / target)).parent)
        return [folder for folder in found if folder != self.root and os.path.isdir(folder)]

    def fingerprint(self) -> tuple[Stamp | None, ...]:
        """Changes whenever HEAD may have."""
        branch = read_optional(self.git_dir / "HEAD").strip().removeprefix("ref: ")
        shared = (branch, "packed-refs", "reftable/tables.list", "shallow", "refs/replace", "config")
        paths = [self.git_dir / "HEAD", self.git_dir / "logs/HEAD", *(self.common_dir / n for n in shared)]
        return tuple(map(stamp, paths))

    def may_be_checking_out(self) -> bool:
        """git writes the files, then the index, and HEAD last. Only the times of those are looked at."""
        limits = {"index.lock": _ABANDONED_LOCK_SECONDS, "index": _CHECKOUT_SECONDS}
        stamps = ((stamp(self.git_dir / name), limit) for name, limit in limits.items())
        return any(found and 0 <= time.time() - found.modified_ns / 1e9 < limit for found, limit in stamps)

    def is_partial(self) -> bool:
        """Whether it was cloned with a filter, and so lacks old files or whole trees."""
        return bool(_PROMISOR.search(read_optional(self.common_dir / "config")))

    def shallow_ends(self) -> frozenset[str]:
        """The commits whose parents were not fetched."""
        return frozenset(read_optional(self.common_dir / "shallow").split())

    def committed(self, paths: Sequence[str], revision: str = "HEAD") -> dict[str, str]:
        """The blob of each committed file under these paths, by its absolute path."""
        return {str(self.root / path): blob for path, blob in self.tracked(revision, paths).items()}

    def head(self) -> Commit | None:
        return next(iter(self.commits("HEAD", most=1)), None)

    def commits(self, revisions: str, most: int = _MOST_COMMITS) -> list[Commit]:
        """Newest first; none before the first commit."""
        fields = _fields(self._run(*_LOG, f"-{most}", _END, revisions, "--"))
        found = [_commit(field, fields) for field in fields if field]
        # A branch with no commit yet has a name, and no id.
        if not found and revisions == "HEAD":
            if self._ask("rev-parse", "--quiet", "--verify", "HEAD"):
                raise GitUnavailable("the commit that HEAD names is missing")
            self._run("symbolic-ref", "HEAD")  # fails if the branch's file is damaged
        return found

    def changed_paths(self, tip: str, most: int) -> list[ChangedPaths]:
        """Of the commits up to `tip`, newest first."""
        return self._changed_paths(f"-{most}", _END, tip)

    def paths_changed_by(self, shas: Sequence[str]) -> Iterator[ChangedPaths]:
        for start in range(0, len(shas), _COMMITS_PER_CALL):
            batch = map(_checked, shas[start : start + _COMMITS_PER_CALL])
            yield from self._changed_paths("--no-walk", _END, *batch)

    def _changed_paths(self, *revisions: str) -> list[ChangedPaths]:
        fields = self._compared("--raw", *revisions, "--")
        found: list[tuple[Commit, list[str]]] = []
        for field in fields:
            if found and field.lstrip().startswith(b":"):
                found[-1][1].append(decode(next(fields)))
            elif field.strip():
                found.append((_commit(field, fields), []))
        return [ChangedPaths(commit, tuple(paths[:_MOST_PATHS])) for commit, paths in found]

    def edits(
        self, shas: Sequence[str], paths: Sequence[str] = (), telltale: str = ""
    ) -> dict[str, list[FileEdit]]:
        """What each commit did to every file; a merge does nothing. With `telltale`, a POSIX pattern, only
        to those of `paths` in which a line that matches it came or went."""
        options = (
            "--raw",
            "--no-abbrev",
            "--no-walk",
            "--full-history",
            *([f"-G{telltale}"] if telltale else ()),
        )
        fields = self._compared(*options, _END, *map(_checked, shas), "--", *paths) if shas else iter(())
        found: dict[str, list[FileEdit]] = {}
        for field in fields:
            if found and field.lstrip().startswith(b":"):
                before, after = map(_blob, field.decode().split()[2:4])
                found[next(reversed(found))].append(FileEdit(os.fsdecode(next(fields)), before, after))
            elif field.strip():
                found[_commit(field, fields).sha] = []
        return found

    def tracked(self, revision: str, paths: Sequence[str] = (".",)) -> dict[str, str]:
        """The blob of each committed file, by its path from the root."""
        rows = self._run("ls-tree", "-rz", "--full-name", _END, revision, "--", *paths).split(b"\0")
        pairs = (row.partition(b"\t") for row in rows if row)
        return {os.fsdecode(path): facts.split()[2].decode() for facts, _, path in pairs}

    def versions(self, paths: Sequence[Path]) -> Iterator[FileVersion]:
        """Each committed version of the files under `paths`, newest first."""
        inside = [str(path) for path in paths if path.is_relative_to(self.root)]
        if not inside:
            return
        # With -c, a merge shows the files that it made different from both parents.
        options = ("--raw", "-c", "--no-abbrev", f"-{_MOST_COMMITS}")
        fields, commit = self._compared(*options, _END, "HEAD", "--", *inside), None
        for field in fields:
            if commit and field.lstrip().startswith(b":"):
                # The modes, then the blobs, of each parent and of the result; and last what was done.
                columns = decode(field).split()
                *bases, blob = map(_blob, columns[len(columns) // 2 : -1])
                path = os.path.join(self.root, os.fsdecode(next(fields)))
                yield FileVersion(path, blob, commit, tuple(filter(None, bases)))
            elif field.strip():
                commit = _commit(field, fields)

    def _compared(self, *arguments: str) -> Iterator[bytes]:
        """A log that compares trees. In a partial clone it ends at the first that is not there."""
        fine = (0, _DIED) if self.is_partial() else (0,)
        return _fields(self._run(*_LOG, *_PLAIN_DIFF, *arguments, fine=fine))

    def blobs(self, ids: Sequence[str]) -> Iterator[bytes | None]:
        """The contents of each, a few per process. One that is missing or over the size limit is None."""
        for start in range(0, len(ids), _BLOBS_PER_CALL):
            batch = [_checked(blob) for blob in ids[start : start + _BLOBS_PER_CALL]]
            listed = self._run("cat-file", "--batch-check", feed=self._present(batch))
            rows = [row.split() for row in listed.decode().splitlines()]
            sizes = {row[0]: int(row[2]) for row in rows if len(row) == 3 and int(row[2]) <= MAX_FILE_BYTES}
            output, position = self._run("cat-file", "--batch", feed=[b for b in batch if b in sizes]), 0
            for blob in batch:
                if blob in sizes:
                    begin = output.index(b"\n", position) + 1
                    position = begin + sizes[blob] + 1
                yield output[begin : position - 1] if blob in sizes else None

    def _present(self, ids: list[str]) -> list[str]:
        """`cat-file` gives up at an object that it may not fetch. This way of listing passes over them."""
        if not self.is_partial():
            return ids
        options = ("--objects", "--no-walk", "--ignore-missing", "--missing=allow-any")
        return self._run("rev-list", *options, _END, *ids).decode().split()

    def changes(self, shas: Sequence[str]) -> dict[str, tuple[FileChange, ...]]:
        """The files that each commit changed; for a merge, against its first parent."""
        options = ("--format=%H", "--numstat", "-z", *_ONE_DIFF, _END)
        output = self._run("show", *options, *map(_checked, shas), "--") if shas else b""
        rows: dict[str, list[bytes]] = {}
        for field in filter(None, (field.lstrip(b"\n") for field in _fields(output))):
            if b"\t" in field:
                rows[next(reversed(rows))].append(field)
            else:
                rows[_checked(decode(field))] = []
        return {sha: _numstat(found) for sha, found in rows.items()}

    def message(self, sha: str) -> str:
        return clean(decode(self._run("log", "-1", "--format=%B", _END, _checked(sha), "--"))).strip()

    def patch(self, sha: str, path: str, base: str | None = None) -> str:
        """Of one file, from its first hunk on. With `base`, of all the commits from that one to `sha`."""
        asking = (
            ("diff", *_PLAIN_DIFF, _END, _checked(base)) if base else ("show", "--format=", *_ONE_DIFF, _END)
        )
        text = decode(self._run(*asking, _checked(sha), "--", path))
        return clean(text[max(0, text.find("\n@@")) :]).strip("\n")

    def branch(self, base: str | None = None) -> Branch:
        """The current branch, measured from its merge base with `base` or else the default branch."""
        name = self._ask("symbolic-ref", "--quiet", "--short", "HEAD") or "detached HEAD"
        if not self.head():
            return Branch(name, note="no commits yet")
        against, tip = self._default_branch() if base is None else (base, self._resolve(base))
        if base is not None and not tip:
            raise UsageError(f"--base {one_line(base)} is not a commit in this repository.")
        if not tip:
            return Branch(name, note="no branch point: no default branch")
        if base is None and against == name:
            return Branch(name, note="no branch point: this is the default branch")
        point = self._ask("merge-base", _END, tip, "HEAD")
        if not point:
            why = "shallow clone" if (self.common_dir / "shallow").exists() else "no shared history"
            return Branch(name, note=f"no branch point with {against}: {why}")
        commits = tuple(self.commits(f"{_checked(point)}..HEAD"))
        return Branch(name, one_line(against), "", commits, self.difference(point, "HEAD"), point)

    def difference(self, base: str, tip: str) -> tuple[FileChange, ...]:
        options, fine = ("--numstat", "-z", *_PLAIN_DIFF, _END), (0, _DIED) if self.is_partial() else (0,)
        return _numstat(_fields(self._run("diff", *options, _checked(base), tip, "--", fine=fine)))

    def _default_branch(self) -> tuple[str, str]:
        """Its name and its tip; both are empty if there is none."""
        remote = self._ask("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
        names = (remote, "main", "master", "trunk", "origin/main", "origin/master")
        return next(((name, tip) for name in names if name and (tip := self._resolve(name))), ("", ""))

    def _resolve(self, revision: str) -> str:
        found = self._ask("rev-parse", "--quiet", "--verify", _END, f"{revision}^{{commit}}")
        return found if _ID.fullmatch(found) else ""

    def _ask(self, *arguments: str) -> str:
        """For the commands whose exit status 1 means "there is none"."""
        return one_line(decode(self._run(*arguments, fine=(0, 1))))

    def _run(self, *arguments: str, fine: tuple[int, ...] = (0,), feed: Sequence[str] = ()) -> bytes:
        return run_git(self.root, arguments, fine, feed)


def blob_ids(data: bytes, like: str) -> set[str]:
    """What git would call `data`, as it is or with its line endings converted. `like` is any of its ids."""
    algorithm = "sha1" if len(like) == 40 else "sha256"
    forms = {data, data.replace(b"\r\n", b"\n")} if b"\r" in data else {data}
    return {hashlib.new(algorithm, b"blob %d\0" % len(form) + form).hexdigest() for form in forms}


def find_repository(folder: Path) -> Repository | None:
    for root in (folder, *folder.parents):
        git_dir = root / ".git"
        pointer = read_optional(git_dir).strip() if os.path.isfile(git_dir) else ""
        if pointer:
            git_dir = Path(os.path.realpath(root / pointer.removeprefix("gitdir: ")))
        if pointer.startswith("gitdir: ") or _is_git_dir(git_dir):
            common_dir = git_dir / read_optional(git_dir / "commondir").strip()
            return Repository(root, git_dir, Path(os.path.realpath(common_dir)))
    return None


def _is_git_dir(folder: Path) -> bool:
    """One that is damaged or closed to us is one all the same, so that git's refusal is reported."""
    if not os.path.isdir(folder):
        return False
    return any(os.path.exists(folder / name) for name in ("HEAD", "objects")) or not os.access(
        folder, os.X_OK
    )


def _checked(object_id: str) -> str:
    if not _ID.fullmatch(object_id):
        raise GitUnavailable(f"{one_line(object_id, 60)} is not an id")
    return object_id


def _blob(object_id: str) -> str | None:
    """Git writes zeros for a file that is not there."""
    return object_id if _checked(object_id).strip("0") else None


def _fields(output: bytes) -> Iterator[bytes]:
    return iter(output.split(b"\0"))


def _numstat(rows: Iterable[bytes]) -> tuple[FileChange, ...]:
    return tuple(
        FileChange(path, int(added.replace("-", "0")), int(removed.replace("-", "0")))
        for added, removed, path in (os.fsdecode(row).split("\t", 2) for row in rows if row)
    )


def _commit(sha: bytes, following: Iterator[bytes]) -> Commit:
    parents, seconds, author, subject = map(decode, islice(following, 4))
    made = from_epoch(int(seconds) if re.fullmatch(r"\d{1,12}", seconds) else 0)
    before = tuple(map(_checked, parents.split()))
    return Commit(_checked(decode(sha).strip()), made, one_line(author, 60), one_line(subject), before)
