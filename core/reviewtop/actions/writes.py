"""Writes to a run's files under the harness's locks: all of a change, or none of it."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from reviewtop.io.files import Stamp, Unreadable, read_bytes, stamp
from reviewtop.model.errors import WriteError

try:
    from fcntl import LOCK_EX, LOCK_NB, flock

    CAN_LOCK = True
except ImportError:
    CAN_LOCK = False

LOCK_WAIT_SECONDS = 5.0


class ChangedMeanwhile(WriteError):
    """Somebody who skipped the lock wrote to a file that we were about to replace."""


class Append(Struct, frozen=True):
    path: Path
    text: str


class Replace(Struct, frozen=True):
    path: Path
    was: Stamp | None
    data: bytes


Write = Append | Replace


def read_for_edit(path: Path) -> tuple[Stamp | None, bytes]:
    found = stamp(path)
    try:
        return found, read_bytes(path) or b""
    except Unreadable as error:
        raise WriteError(f"Nothing was written: {error}") from error


def with_final_newline(data: bytes) -> bytes:
    return data if data.endswith(b"\n") or not data else data + b"\n"


def require_locks() -> None:
    if not CAN_LOCK:
        raise WriteError("Nothing was written: the harness's locks need Linux, macOS or, on Windows, WSL.")


@contextmanager
def locked(*paths: Path) -> Iterator[None]:
    """Hold each file's sidecar lock. It is `flock`, since `lockf` would not exclude the harness's shell."""
    require_locks()
    with ExitStack() as stack:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        for path in paths:
            with _as_write_error(path):
                lock = stack.enter_context(
                    open(os.open(f"{path}.lock", os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK, 0o666), "rb")
                )
                while not _try_lock(lock.fileno()):
                    if time.monotonic() >= deadline:
                        raise WriteError(
                            f"Nothing was written: {path.name}.lock was held for {LOCK_WAIT_SECONDS:g}s."
                        )
                    time.sleep(0.005)
        yield


def perform(writes: Sequence[Write]) -> None:
    """What needs disk space comes first, and is undone on failure; the renames come last."""
    with ExitStack() as undo:
        staged = [(write, _stage(write, undo)) for write in writes if isinstance(write, Replace)]
        for write in writes:
            if isinstance(write, Append):
                with _as_write_error(write.path):
                    _append(write, undo)
        for write, _ in staged:
            if stamp(write.path) != write.was:
                raise ChangedMeanwhile(f"Nothing was written: {write.path.name} keeps changing.")
        for write, temporary in staged:
            with _as_write_error(write.path):
                os.replace(temporary, os.path.realpath(write.path))
        undo.pop_all()


def _try_lock(descriptor: int) -> bool:
    try:
        flock(descriptor, LOCK_EX | LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _stage(write: Replace, undo: ExitStack) -> str:
    target = Path(os.path.realpath(write.path))
    with _as_write_error(write.path):
        if not os.access(target, os.W_OK):
            raise PermissionError(0, "it is read-only")
        descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.", suffix=".tmp")
        undo.callback(_remove, temporary)
        with open(descriptor, "wb") as file:
            status = target.stat()
            os.fchmod(descriptor, status.st_mode & 0o7777)
            with suppress(PermissionError):
                os.fchown(descriptor, status.st_uid, status.st_gid)
            file.write(write.data)
            file.flush()
            os.fsync(descriptor)
    return temporary


def _append(write: Append, undo: ExitStack) -> None:
    existed = os.path.lexists(write.path)
    with open(write.path, "a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        # An event glued to an unfinished line would be lost.
        glued = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        data = (b"\n" if glued else b"") + write.text.encode(errors="replace")
        written = 0
        try:
            written = file.write(data)
        finally:
            undo.callback(_take_back, write.path, size, size + written, existed)
        if written < len(data):
            raise OSError(0, "the disk is full")


def _take_back(path: Path, size: int, size_after: int, existed: bool) -> None:
    with suppress(OSError):
        if path.stat().st_size == size_after:  # or somebody else's line would go with ours
            if existed:
                os.truncate(path, size)
            else:
                path.unlink()


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


@contextmanager
def _as_write_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Nothing was written: {path.name} cannot be changed ({error.strerror or error})."
        ) from error
