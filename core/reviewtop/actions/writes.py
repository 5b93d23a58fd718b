"""Writes to a run's files under the harness's locks: all of a change, or none of it."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from reviewtop.io.files import Stamp, Unreadable, leads_outside, read_bytes, stamp, try_lock
from reviewtop.model.errors import WriteError
from reviewtop.model.text import one_line

LOCK_WAIT_SECONDS = 5.0
NOTHING_WRITTEN = "Nothing was written: "


class ChangedMeanwhile(WriteError):
    """Somebody who skipped the lock wrote to a file that we were about to replace."""


class Append(Struct, frozen=True):
    path: Path
    text: str


class Replace(Struct, frozen=True):
    path: Path
    was: Stamp | None
    data: bytes


class Create(Struct, frozen=True):
    """Of a file that must not be there yet."""

    path: Path
    data: bytes


Write = Append | Replace | Create


def read_for_edit(path: Path) -> tuple[Stamp | None, bytes]:
    found = stamp(path)
    try:
        return found, read_bytes(path) or b""
    except Unreadable as error:
        raise WriteError(f"{NOTHING_WRITTEN}{error}") from error


def with_final_newline(data: bytes) -> bytes:
    return data if data.endswith(b"\n") or not data else data + b"\n"


def require_locks() -> None:
    if not find_spec("fcntl"):
        raise WriteError(f"{NOTHING_WRITTEN}the harness's locks need Linux, macOS or, on Windows, WSL.")


def require_inside(project: Path, paths: Iterable[Path]) -> None:
    """A link, or a plugin's settings, could otherwise aim a write at any file of the user's."""
    for path in paths:
        if target := leads_outside(path, project):
            fix = (
                ""
                if path.is_symlink()
                else " To write there all the same, give the run's folder as the PATH."
            )
            raise WriteError(
                f"{NOTHING_WRITTEN}{path.name} is at {one_line(target, 400)}, "
                f"which is not one of the project's files.{fix}"
            )


@contextmanager
def locked(*locks: Path) -> Iterator[None]:
    require_locks()
    with ExitStack() as stack:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        for path in locks:
            with _as_write_error(path):
                lock = stack.enter_context(
                    open(os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NONBLOCK, 0o666), "rb")
                )
                while not try_lock(lock.fileno()):
                    if time.monotonic() >= deadline:
                        raise WriteError(f"{NOTHING_WRITTEN}{path.name} was held for {LOCK_WAIT_SECONDS:g}s.")
                    time.sleep(0.005)
        yield


@contextmanager
def all_or_nothing() -> Iterator[Callable[[Sequence[Write]], None]]:
    """Gives the function that writes. If the block then fails, what it wrote is taken back, or else named."""
    changes = _Changes()
    try:
        yield changes.make
    except BaseException as error:
        if (left := changes.take_back()) and isinstance(error, WriteError):
            cause = str(error).removeprefix(NOTHING_WRITTEN)
            raise WriteError(
                f"Only part was written: {cause} {' and '.join(left)} was changed, and could not be put back."
            ) from error
        raise
    finally:
        for path in changes.temporaries:
            with suppress(OSError):
                os.unlink(path)


class _Changes:
    def __init__(self) -> None:
        self.temporaries: list[str] = []
        self._undoings: list[tuple[Path, Callable[[], bool]]] = []

    def make(self, writes: Sequence[Write]) -> None:
        """What needs disk space comes first. The renames follow, in the order given, and then the new
        files, since those may set a loop going."""
        staged = [(write, *self._stage(write)) for write in writes if isinstance(write, Replace)]
        for write in writes:
            if isinstance(write, Append):
                with _as_write_error(write.path):
                    self._append(write)
        for write, _, _ in staged:
            if stamp(write.path) != write.was:
                raise ChangedMeanwhile(f"{NOTHING_WRITTEN}{write.path.name} keeps changing.")
        for write, new, old in staged:
            target = os.path.realpath(write.path)
            with _as_write_error(write.path):
                os.replace(new, target)
            self._undoings.append((write.path, partial(_put_back, old, target, stamp(target))))
        for write in writes:
            if isinstance(write, Create):
                with _as_write_error(write.path):
                    self._create(write)

    def take_back(self) -> list[str]:
        """The files that stay changed."""
        left = []
        for path, undo in reversed(self._undoings):
            try:
                undone = undo()
            except OSError:
                undone = False
            left += [] if undone else [path.name]
        return left

    def _stage(self, write: Replace) -> tuple[str, str]:
        """The new contents and a copy of the old, each ready to be renamed into place."""
        target = Path(os.path.realpath(write.path))
        with _as_write_error(write.path):
            if not os.access(target, os.W_OK):
                raise PermissionError(0, "it is read-only")
            new, old = self._beside(target, write.data), self._beside(target, target.read_bytes())
            shutil.copystat(target, old)
        return new, old

    def _beside(self, target: Path, data: bytes) -> str:
        descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.", suffix=".tmp")
        self.temporaries.append(temporary)
        with open(descriptor, "wb") as file:
            status = target.stat()
            os.fchmod(descriptor, status.st_mode & 0o7777)
            with suppress(PermissionError):
                os.fchown(descriptor, status.st_uid, status.st_gid)
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        return temporary

    def _create(self, write: Create) -> None:
        try:
            descriptor = os.open(write.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        except FileExistsError:
            raise ChangedMeanwhile(f"{NOTHING_WRITTEN}{write.path.name} keeps changing.") from None
        written = 0
        try:
            written = os.write(descriptor, write.data)
        finally:
            os.close(descriptor)
            self._undoings.append((write.path, partial(_cut_back, write.path, None, 0, written)))
        if written < len(write.data):
            raise OSError(0, "the disk is full")

    def _append(self, write: Append) -> None:
        target = Path(os.path.realpath(write.path))
        before = stamp(target)
        with open(target, "a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            # An event glued to an unfinished line would be lost.
            glued = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            data = (b"\n" if glued else b"") + write.text.encode(errors="replace")
            written = 0
            try:
                written = file.write(data)
            finally:
                self._undoings.append((write.path, partial(_cut_back, target, before, size, written)))
            if written < len(data):
                raise OSError(0, "the disk is full")


def _put_back(old: str, target: str, ours: Stamp | None) -> bool:
    if stamp(target) != ours:
        return False  # somebody else's write would go with ours
    os.replace(old, target)
    return True


def _cut_back(path: Path, before: Stamp | None, size: int, written: int) -> bool:
    if path.stat().st_size != size + written:
        return not written
    if before:
        os.truncate(path, size)
        with suppress(PermissionError):
            os.utime(path, ns=(before.modified_ns,) * 2)  # or it would pass for a sign of life
    else:
        path.unlink()
    return True


@contextmanager
def _as_write_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"{NOTHING_WRITTEN}{path.name} cannot be changed ({error.strerror or error})."
        ) from error
