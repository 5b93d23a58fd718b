"""Reads files that agents may be rewriting, within stated limits."""

import os
import stat
import zlib
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from reviewtop.model.text import one_line
from reviewtop.model.times import from_epoch
from reviewtop.model.verdict import Finding, Ref, Severity

MAX_FILE_BYTES = 128 * 1024 * 1024
MAX_FILE_LINES = 2_000_000


class Stamp(NamedTuple):
    """Differs whenever the file was written, replaced or had its permissions changed."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @property
    def modified(self) -> datetime:
        return from_epoch(self.modified_ns / 1e9)


UNREACHABLE = Stamp(0, 0, 0, 0)


class Digest(NamedTuple):
    """Enough of a file's contents to tell later that it has only grown. Agents also edit and replace
    their logs, so an offset or an inode would not do."""

    size: int = 0
    checksum: int = 0

    def growth(self, data: bytes) -> bytes | None:
        """What `data` has after the digested contents, or None if it does not start with them."""
        same_start = len(data) >= self.size and zlib.crc32(memoryview(data)[: self.size]) == self.checksum
        return data[self.size :] if same_start else None

    def extended(self, tail: bytes) -> "Digest":
        return Digest(self.size + len(tail), zlib.crc32(tail, self.checksum))


def digest(data: bytes) -> Digest:
    return Digest().extended(data)


class Unreadable(Exception):
    def __init__(self, path: str | Path, code: str, reason: str, fix: str) -> None:
        ref = Ref(str(path))
        self.finding = Finding(code, Severity.ERROR, f"{ref.label} {reason}.", fix, ref)
        super().__init__(self.finding.message)


def stamp(path: str | Path) -> Stamp | None:
    """None if nothing is there. If something is in the way, `read_bytes` says what."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        return UNREACHABLE
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def read_bytes(path: str | Path, counts_lines: bool = True) -> bytes | None:
    """The whole file, or None if it is absent. Raises `Unreadable`, and never blocks on a pipe. A caller that
    follows a growing file can count the new lines alone, and `check_lines` itself."""
    try:
        # Checked before opening, since opening a pipe would wake whoever waits to write to it.
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(
                path, "unreadable_file", "is not a regular file", "Put the file back in its place."
            )
        if status.st_size > MAX_FILE_BYTES:
            raise _too_large(path, f"{MAX_FILE_BYTES >> 20} MiB")
        with open(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)), "rb") as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        reason = f"cannot be read: {getattr(error, 'strerror', None) or error}"
        raise Unreadable(path, "unreadable_file", reason, "Check its permissions and links.") from error
    if counts_lines and len(data) > MAX_FILE_LINES:
        check_lines(path, data.count(b"\n"))
    return data


def check_lines(path: str | Path, count: int) -> int:
    if count > MAX_FILE_LINES:
        raise _too_large(path, f"{MAX_FILE_LINES:,} lines")
    return count


def read_within(path: str | Path, *bounds: str | Path, counts_lines: bool = True) -> bytes | None:
    """Like `read_bytes`, for what is shown to people: a project's link must not publish a file outside it."""
    if os.path.islink(path) and (target := leads_outside(path, os.path.dirname(path), *bounds)):
        reason = (
            f"links to {one_line(target, 400)}, which is not one of the project's files, so it is not read"
        )
        raise Unreadable(path, "unreadable_file", reason, "Put the file itself in its place.")
    return read_bytes(path, counts_lines)


def leads_outside(path: str | Path, *bounds: str | Path) -> str | None:
    """Where it really is, unless that is in one of `bounds`, and not among git's own files."""
    target = Path(os.path.realpath(path))
    for bound in map(os.path.realpath, bounds):
        if target.is_relative_to(bound) and ".git" not in map(str.lower, target.relative_to(bound).parts):
            return None
    return str(target)


def try_lock(descriptor: int, shared: bool = False) -> bool:
    """It is `flock`, since `lockf` would not exclude a shell's."""
    import fcntl  # Windows has none, and can still read

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_path(written: str) -> bool:
    """JSON and YAML can spell a NUL or a lone surrogate, at which the functions of `os` raise."""
    try:
        return bool(written) and b"\0" not in os.fsencode(written)
    except UnicodeEncodeError:
        return False


def _too_large(path: str | Path, limit: str) -> Unreadable:
    return Unreadable(path, "file_too_large", f"is over the limit of {limit}", "Archive its older part.")


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def read_optional(path: str | Path, within: Path | None = None) -> str:
    """The text of a pointer or settings file; empty if it is absent or unreadable."""
    try:
        return decode((read_within(path, within) if within else read_bytes(path)) or b"")
    except Unreadable:
        return ""


def subfolders(folder: Path) -> list[Path]:
    """The visible folders in `folder`, by name. Raises OSError if it cannot be listed."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if not entry.name.startswith(".") and _is_folder(entry)]
    return list(_joined(folder, tuple(sorted(names))))


@lru_cache(maxsize=64)  # every sweep lists the same folders, and making a Path is slow
def _joined(folder: Path, names: tuple[str, ...]) -> tuple[Path, ...]:
    return tuple(folder / name for name in names)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # The listing already knows, for all but a link, which may loop.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def folders_in(folder: Path) -> list[Path]:
    """Like `subfolders`, but none if it cannot be listed."""
    try:
        return subfolders(folder)
    except OSError:
        return []


def has_any(folder: Path, names: Iterable[str]) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in names)
