"""File events, which only say where to look first: the monitor's sweep finds whatever they miss."""

import os
from collections.abc import Callable
from pathlib import Path

from reviewtop.io.background import Loop
from reviewtop.io.files import stamp
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Severity

RETRY_SECONDS = 5.0
_STEP_MS = 15  # an event waits one to two steps; a shorter step costs more CPU while idle


class FileEvents:
    """`hint` gets the folders in which something happened, or None if anything may have."""

    def __init__(self, hint: Callable[[set[Path] | None], None]) -> None:
        self.problem: Finding | None = None
        self.reliable = False
        self._hint = hint
        self._folders: dict[Path, int] = {}
        self.loop = Loop("Listening for file events", self._listen)

    def follow(self, folders: set[Path]) -> None:
        # With inodes, since a folder that is removed and made again goes silent.
        existing = {folder: found.inode for folder in folders if (found := stamp(folder)) and found.inode}
        if existing != self._folders:
            self._folders = existing
            self.loop.woken.set()

    def _listen(self) -> float:
        try:
            self._watch()
        except FileNotFoundError:
            self._hint(None)  # it went away just now; the sweep will drop it
        except Exception as error:
            message = f"File events are unavailable ({one_line(str(error) or repr(error), 120)})."
            fix = "Files are still checked every second. On Linux, raise fs.inotify.max_user_watches."
            self.problem = Finding("watcher_down", Severity.WARNING, message, fix)
        self.reliable = False
        return RETRY_SECONDS

    def _watch(self) -> None:
        import watchfiles  # slow to import, and only a watcher needs it

        # watchfiles cannot take a name that is not UTF-8.
        folders = [str(folder) for folder in self._folders if str(folder).isprintable()]
        if not folders:
            return
        events = watchfiles.watch(
            *folders,
            watch_filter=None,
            recursive=False,
            step=_STEP_MS,
            debounce=100,
            stop_event=self.loop.woken,
            rust_timeout=500,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for count, changes in enumerate(events):
            if count == 0:
                self.problem, self.reliable = None, len(folders) == len(self._folders) and not _polls()
                self._hint(None)  # for whatever happened before the watches were in place
            paths = {Path(path) for _, path in changes}
            if any(
                change == watchfiles.Change.deleted and Path(path) in self._folders
                for change, path in changes
            ):
                self._folders = {}  # its successor may reuse the inode
            if paths:
                self._hint({path.parent for path in paths})


def _polls() -> bool:
    """watchfiles polls on WSL or when told to, and then misses writes within one second."""
    return bool(os.environ.get("WATCHFILES_FORCE_POLLING")) or "microsoft" in os.uname().release.lower()
