"""Reads files that agents may be rewriting, within stated limits."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from reviewtop.model.verdict import Finding, Ref, Severity

MAX_FILE_BYTES = 128 * 1024 * 1024
MAX_FILE_LINES = 2_000_000
MAX_RECORD_BYTES = 1024 * 1024
MAX_NESTING = 100
_PIECE = 1024 * 1024


class Stamp(NamedTuple):
    """Differs whenever the file was written, replaced or had its permissions changed."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int


UNREACHABLE = Stamp(0, 0, 0, 0)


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


def read_bytes(path: str | Path, size_before: int = 0) -> bytes | None:
    """The whole file, or None if it is absent. Raises `Unreadable`, and never blocks on a pipe.
    A file that has barely grown since it was read at `size_before` does not have its lines counted again."""
    try:
        # Checked before opening, since opening a pipe would wake whoever waits to write to it.
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(
                path, "unreadable_file", "is not a regular file", "Put the file back in its place."
            )
        if status.st_size > MAX_FILE_BYTES:
            raise _too_large(path, f"{MAX_FILE_BYTES >> 20} MiB")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        reason = f"cannot be read: {getattr(error, 'strerror', None) or error}"
        raise Unreadable(path, "unreadable_file", reason, "Check its permissions and links.") from error
    barely_grown = len(data) > size_before and len(data) // _PIECE == size_before // _PIECE
    if len(data) > MAX_FILE_LINES and not barely_grown and data.count(b"\n") > MAX_FILE_LINES:
        raise _too_large(path, f"{MAX_FILE_LINES:,} lines")
    return data


def _too_large(path: str | Path, limit: str) -> Unreadable:
    return Unreadable(path, "file_too_large", f"is over the limit of {limit}", "Archive its older part.")


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def read_text(path: str | Path) -> str | None:
    data = read_bytes(path)
    return None if data is None else decode(data)


def read_optional(path: str | Path) -> str:
    """The text of a pointer or settings file; empty if it is absent or unreadable."""
    try:
        return read_text(path) or ""
    except Unreadable:
        return ""


def subfolders(folder: Path) -> list[Path]:
    """The visible folders in `folder`, by name. Raises OSError if it cannot be listed."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in entries if not entry.name.startswith(".") and os.path.isdir(entry)]
    return [folder / name for name in sorted(names)]


def nests_too_deeply(value: object) -> bool:
    """Whether decoded JSON goes past `MAX_NESTING`."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    return True
