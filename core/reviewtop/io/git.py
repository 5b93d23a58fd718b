"""Reads a repository without disturbing it.

Only committed objects are read. Nothing here looks at the index or compares the work tree, because
those take `index.lock` and run the repository's filters.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

from msgspec import Struct

from reviewtop.io.files import MAX_FILE_BYTES, Stamp, decode, read_optional, stamp
from reviewtop.model.errors import ReviewtopError, UsageError
from reviewtop.model.text import clean, one_line, plural
from reviewtop.model.times import from_epoch

NO_REPOSITORY = "git unavailable: not in a repository"
TIMEOUT_SECONDS = 20
_MOST_COMMITS = 5000
_MOST_PATHS = 500
_BLOBS_PER_CALL = 48
_CHECKOUT_SECONDS = 0.3
_ABANDONED_LOCK_SECONDS = 30
# A repository's settings can run programs, and change what git prints. These put each such one back.
_SETTINGS = (
    "core.fsmonitor=false",
    "core.bigFileThreshold=8m",  # a larger file is not compared line by line
    "diff.autoRefreshIndex=false",
    "diff.context=3",
    "diff.interHunkContext=0",
    "diff.algorithm=myers",
    "i18n.logOutputEncoding=UTF-8",
    "log.diffMerges=separate",  # remerge runs the merge drivers
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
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
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # for a git that would fetch a partial clone's objects all the same
}
# NUL is the one byte that git never prints as part of a name or a message.
_LOG = ("log", "-z", "--format=%H%x00%ct%x00%an%x00%s", "--ignore-missing")
_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_END = "--end-of-options"


class GitUnavailable(ReviewtopError):
    """The message says why, in a few words."""


class Commit(Struct, frozen=True, gc=False):
    sha: str
    time: datetime
    author: str
    subject: str

    @property
    def label(self) -> str:
        return f"{self.sha[:7]} {self.subject}"


class FileVersion(Struct, frozen=True, gc=False):
    path: str  # absolute
    blob: str | None  # None where the commit deleted it
    commit: Commit

    def holds(self, data: bytes | None) -> bool:
        return data is not None and self.blob is not None and self.blob in blob_ids(data, self.blob)


class ChangedPaths(Struct, frozen=True):
    commit: Commit
    paths: tuple[str, ...]  # from the root. A merge has none, and a vast commit only its first


class FileChange(Struct, frozen=True, gc=False):
    path: str  # as git has it, so not fit to show
    added: int
    removed: int

    @property
    def label(self) -> str:
        return f"{one_line(self.path)} +{self.added} -{self.removed}"


def diff_summary(changes: Sequence[FileChange]) -> str:
    added, removed = sum(c.added for c in changes), sum(c.removed for c in changes)
    return f"{plural(len(changes), 'file')}, +{added:,} -{removed:,}"


class Branch(Struct, frozen=True):
    """`base` is None, and `note` says why, where there is no branch point to measure from."""

    name: str
    base: str | None = None
    note: str = ""
    commits: tuple[Commit, ...] = ()
    changes: tuple[FileChange, ...] = ()

    @property
    def summary(self) -> str:
        if self.base is None:
            return f"{self.name}, {self.note}"
        return f"{self.name}, {plural(len(self.commits), 'commit')} since {self.base}"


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

    def committed(self, paths: Sequence[str]) -> dict[str, str]:
        """The blob in HEAD of each of these files that has one, by its absolute path."""
        rows = self._run("ls-tree", "-z", "--full-name", "HEAD", "--", *paths).split(b"\0")
        pairs = (row.partition(b"\t") for row in rows if row)
        return {str(self.root / os.fsdecode(path)): facts.split()[2].decode() for facts, _, path in pairs}

    def head(self) -> Commit | None:
        return next(iter(self.commits("HEAD", most=1)), None)

    def commits(self, revisions: str, most: int = _MOST_COMMITS) -> list[Commit]:
        """Newest first; none before the first commit."""
        fields = _fields(self._run(*_LOG, f"-{most}", _END, revisions, "--"))
        return [_commit(field, fields) for field in fields if field]

    def changed_paths(self, tip: str, most: int) -> list[ChangedPaths]:
        """Of the commits up to `tip`, newest first."""
        fields = _fields(self._run(*_LOG, "--raw", *_PLAIN_DIFF, f"-{most}", _END, tip, "--"))
        found: list[tuple[Commit, list[str]]] = []
        for field in fields:
            if found and field.lstrip().startswith(b":"):
                found[-1][1].append(decode(next(fields)))
            elif field.strip():
                found.append((_commit(field, fields), []))
        return [ChangedPaths(commit, tuple(paths[:_MOST_PATHS])) for commit, paths in found]

    def versions(self, paths: Sequence[Path]) -> Iterator[FileVersion]:
        """Each committed version of the files under `paths`, newest first."""
        inside = [str(path) for path in paths if path.is_relative_to(self.root)]
        if not inside:
            return
        # With -c, a merge shows the files that it made different from both parents.
        options = ("--raw", "-c", "--no-abbrev", *_PLAIN_DIFF, f"-{_MOST_COMMITS}")
        fields, commit = _fields(self._run(*_LOG, *options, _END, "HEAD", "--", *inside)), None
        for field in fields:
            if commit and field.lstrip().startswith(b":"):
                blob = _checked(decode(field.split()[-2]))
                path = os.path.join(self.root, os.fsdecode(next(fields)))
                yield FileVersion(path, blob if blob.strip("0") else None, commit)
            elif field.strip():
                commit = _commit(field, fields)

    def blobs(self, ids: Sequence[str]) -> Iterator[bytes]:
        """The contents of each, a few per process. One that is missing or over the size limit is empty."""
        for start in range(0, len(ids), _BLOBS_PER_CALL):
            batch = [_checked(blob) for blob in ids[start : start + _BLOBS_PER_CALL]]
            rows = [
                row.split()
                for row in self._run("cat-file", "--batch-check", feed=batch).decode().splitlines()
            ]
            sizes = {row[0]: int(row[2]) for row in rows if len(row) == 3 and int(row[2]) <= MAX_FILE_BYTES}
            output, position = self._run("cat-file", "--batch", feed=[b for b in batch if b in sizes]), 0
            for blob in batch:
                if blob in sizes:
                    begin = output.index(b"\n", position) + 1
                    position = begin + sizes[blob] + 1
                yield output[begin : position - 1] if blob in sizes else b""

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

    def patch(self, sha: str, path: str) -> str:
        """Of one file, from its first hunk on."""
        text = decode(self._run("show", "--format=", *_ONE_DIFF, _END, _checked(sha), "--", path))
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
        rows = self._run("diff", "--numstat", "-z", *_PLAIN_DIFF, _END, _checked(point), "HEAD", "--")
        commits = tuple(self.commits(f"{point}..HEAD"))
        return Branch(name, one_line(against), "", commits, _numstat(_fields(rows)))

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
        # Imported late, as it is slow. Quiet, or the import itself fails where git is not installed.
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
        import git

        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        # A feed is a few ids, far less than a pipe holds.
        reading, writing = os.pipe()
        with open(writing, "w") as pipe:
            pipe.writelines(f"{line}\n" for line in feed)
        try:
            status, output, errors = git.Git().execute(
                ["git", "-C", str(self.root), *settings, *arguments],
                istream=reading,
                env=_ENVIRONMENT,
                kill_after_timeout=TIMEOUT_SECONDS,
                with_exceptions=False,
                with_extended_output=True,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        except (git.GitCommandNotFound, OSError) as error:
            raise GitUnavailable("git is not installed") from error
        finally:
            os.close(reading)
        if status not in fine:
            reason = errors.partition("\n")[0].removeprefix("fatal: ")
            timed_out = reason.startswith("Timeout")
            raise GitUnavailable(
                f"no answer in {TIMEOUT_SECONDS}s" if timed_out else one_line(reason) or "it failed"
            )
        return bytes(output)


def blob_ids(data: bytes, like: str) -> set[str]:
    """What git would call `data`, as it is or with its line endings converted. `like` is any of its ids."""
    algorithm = "sha1" if len(like) == 40 else "sha256"
    forms = {data, data.replace(b"\r\n", b"\n")} if b"\r" in data else {data}
    return {hashlib.new(algorithm, b"blob %d\0" % len(form) + form).hexdigest() for form in forms}


def find_repository(folder: Path) -> Repository | None:
    for root in (folder, *folder.parents):
        git_dir = root / ".git"
        if os.path.isfile(git_dir):
            git_dir = Path(os.path.realpath(root / read_optional(git_dir).strip().removeprefix("gitdir: ")))
        if os.path.exists(git_dir / "HEAD"):
            common_dir = git_dir / read_optional(git_dir / "commondir").strip()
            return Repository(root, git_dir, Path(os.path.realpath(common_dir)))
    return None


def _checked(object_id: str) -> str:
    if not _ID.fullmatch(object_id):
        raise GitUnavailable(f"{one_line(object_id, 60)} is not an id")
    return object_id


def _fields(output: bytes) -> Iterator[bytes]:
    return iter(output.split(b"\0"))


def _numstat(rows: Iterable[bytes]) -> tuple[FileChange, ...]:
    return tuple(
        FileChange(path, int(added.replace("-", "0")), int(removed.replace("-", "0")))
        for added, removed, path in (os.fsdecode(row).split("\t", 2) for row in rows if row)
    )


def _commit(sha: bytes, following: Iterator[bytes]) -> Commit:
    seconds, author, subject = map(decode, islice(following, 3))
    made = from_epoch(int(seconds) if re.fullmatch(r"\d{1,12}", seconds) else 0)
    return Commit(_checked(decode(sha).strip()), made, one_line(author, 60), one_line(subject))
