"""Reads one project's CCB state from disk, and never writes to it."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from msgspec.structs import replace

from reviewtop.ccb.model import LogName
from reviewtop.ccb.parse import loops, rows
from reviewtop.ccb.parse.fields import raw_text, time
from reviewtop.ccb.parse.log import Log, read_log, skipped, unknown_version
from reviewtop.ccb.parse.logs import Artifact, ChainEvidence, Logs, damage_to, parse_lease
from reviewtop.ccb.rules.audit import with_logs
from reviewtop.io import files
from reviewtop.io.jsonl import BadJson, JsonFault, Record, decode_object
from reviewtop.model.text import one_line
from reviewtop.model.times import EARLIEST, system_clock
from reviewtop.model.verdict import Finding, Ref, Severity

Value = TypeVar("Value")
# From a file's bytes, its path and its last value, to its new value and any problem.
Parser = Callable[[bytes, str, Any], tuple[Value, Finding | None]]

_LEASE = "ccbd/lease.json"
_LEASE_VERSION = _JOB_VERSION = 2  # every other record is at schema_version 1
_REPLIES, _EDGES, _ATTEMPTS, _MESSAGES = LogName.REPLIES, LogName.EDGES, LogName.ATTEMPTS, LogName.MESSAGES
_LINE_WRITTEN_WITHIN = timedelta(seconds=10)
_DAEMON_STARTS_WITHIN = timedelta(seconds=10)


class _Entry(NamedTuple):
    stamp: files.Stamp | None
    value: Any = None
    problem: Finding | None = None

    @property
    def is_blank(self) -> bool:
        return bool(self.stamp) and (
            self.value is None
            or (
                isinstance(self.value, Log)
                and not (self.value.lines or self.value.half_written or self.value.rows)
            )
        )

    def outdated(self, path: str) -> bool:
        # A failed read is tried again regardless, since its cause may lie outside the file.
        failed = self.problem is not None and self.problem.code == "unreadable_file"
        return failed or files.stamp(path) != self.stamp


class ChainReader:
    """Keeps `evidence` up to date with the project's `.ccb` folder."""

    def __init__(self, project: Path) -> None:
        self.evidence = ChainEvidence(project)
        self._anchor = self._root = str(project / ".ccb")
        self._entries: dict[str, _Entry] = {}
        self._earlier: dict[str, _Entry] = {}
        self._lease = _Entry(None)
        self._listings: dict[str, list[str]] = {}
        self._folders: list[str] = [self._anchor]
        self._problems: tuple[Finding, ...] = ()
        self._set_up_at: datetime | None = None

    def refresh(self) -> bool:
        """Whether `evidence` changed."""
        before = self.evidence
        stale = not self._entries or self._anything_moved()
        if stale:
            self._reload()
            if self.evidence.gaps and self._anything_moved():
                self._reload()  # CCB wrote between the reading of one log and the next
        lease_file = f"{self._root}/{_LEASE}"
        if stale or self._lease.outdated(lease_file):
            self._lease = self._read(lease_file, partial(_document, parse_lease, _LEASE_VERSION), None)
        problems = (*self._problems, *self._torn_lines(), *filter(None, [self._lease.problem]))
        lost = self._lease_lost(lease_file)
        after = replace(self.evidence, lease=self._lease.value, lease_lost=lost, problems=problems)
        self.evidence = self.evidence if after == self.evidence else after
        return self.evidence is not before

    def state_not_found(self, now: datetime) -> Finding | None:
        """No run stands for this, since a clone of a project that commits its `.ccb` looks the same."""
        if not self._set_up_at or now - self._set_up_at < _DAEMON_STARTS_WITHIN:
            return None
        message = (
            f"CCB was set up in {one_line(self._anchor, 400)}, which has neither its state (ccbd) "
            "nor a runtime-root-ref.json that leads to it, so no chain there can be seen."
        )
        fix = "Restore that file, or start CCB in this project."
        return Finding("state_root_missing", Severity.WARNING, message, fix, Ref(self._anchor))

    def _lease_lost(self, file: str) -> Finding | None:
        """The daemon writes its lease before it takes any job, and never deletes it."""
        lease, logs = self._lease.value, self.evidence.logs
        if (lease and (lease.stopped or lease.last_heartbeat)) or not (logs.attempts or logs.jobs):
            return None
        fix = "Check that CCB is still running; `ccb` in the project starts it."
        if self._lease.problem and not lease:
            return self._lease.problem
        message = f"lease.json {'holds no heartbeat' if lease else 'is missing'}, though CCB has taken jobs."
        return Finding("lease_missing", Severity.WARNING, message, fix, Ref(file))

    def _torn_lines(self) -> Iterator[Finding]:
        """Those that have been half written for longer than any write takes."""
        for stamp, log, problem in self._entries.values():
            is_half_written = isinstance(log, Log) and log.half_written and not problem
            if is_half_written and stamp and system_clock() - stamp.modified > _LINE_WRITTEN_WITHIN:
                yield skipped(JsonFault.NOT_JSON, log.half_written)

    def folders(self) -> list[Path]:
        """Where changes will appear. Parents are included, since files appear on first use."""
        return [Path(folder) for folder in self._folders if os.path.isdir(folder)]

    def _anything_moved(self) -> bool:
        return any(entry.outdated(path) for path, entry in self._entries.items()) or any(
            _list(folder)[0] != names for folder, names in self._listings.items()
        )

    def _reload(self) -> None:
        self._earlier, self._entries, self._listings = self._entries, {}, {}
        root = self._root = self._find_root()
        agents, loop_root = f"{root}/agents", f"{self._anchor}/runtime/loops"
        agent_folders, loop_folders = self._subfolders(agents), self._subfolders(loop_root)
        jobs_kept_since: dict[str, datetime] = {}

        def jobs_of(agent: str) -> tuple[rows.JobRow, ...]:
            file = f"{agent}/{LogName.JOBS}"
            jobs = self._log(file, rows.parse_job, _JOB_VERSION)
            first = jobs[0].at if jobs and not self._entries[file].problem else None
            jobs_kept_since[os.path.basename(agent)] = first or EARLIEST
            return jobs

        # Effects are read before their causes, so that no row is seen ahead of one written before it.
        logs = Logs(
            loops=tuple(filter(None, map(self._loop, loop_folders))),
            replies=self._log(f"{root}/{_REPLIES}", rows.parse_reply),
            edges=self._log(f"{root}/{_EDGES}", rows.parse_edge),
            attempts=self._log(f"{root}/{_ATTEMPTS}", rows.parse_attempt),
            messages=self._log(f"{root}/{_MESSAGES}", rows.parse_message),
            jobs=tuple(job for agent in agent_folders for job in jobs_of(agent)),
            jobs_kept_since=jobs_kept_since,
            root=root,
        )
        blank = frozenset(path for path, entry in self._entries.items() if entry.is_blank)
        logs = replace(logs, artifacts=self._artifacts(logs), blank=blank)
        self._earlier = {}

        vital = [
            self._entries.get(path)
            for path in (root, *(f"{root}/{log}" for log in (_EDGES, _REPLIES, _ATTEMPTS)))
        ]
        blind_spot = next(
            (entry.problem for entry in vital if entry and entry.problem and entry.value is None), None
        )
        self._problems = tuple(entry.problem for entry in self._entries.values() if entry.problem)
        if (logs, blind_spot) != (self.evidence.logs, self.evidence.blind_spot):
            self.evidence = with_logs(replace(self.evidence, blind_spot=blind_spot), logs)

        log_folders = (
            os.path.dirname(f"{root}/{name}") for name in (_LEASE, _REPLIES, _EDGES, _ATTEMPTS, _MESSAGES)
        )
        parents = [self._anchor, root, agents, f"{self._anchor}/runtime", loop_root]
        self._folders = list(dict.fromkeys([*parents, *log_folders, *agent_folders, *loop_folders]))

    def _find_root(self) -> str:
        """The anchor, unless it points to a state root elsewhere."""
        pointer_file = f"{self._anchor}/runtime-root-ref.json"
        identity = self._document(f"{self._anchor}/project.identity.json", lambda record, _: record) or {}
        pointer = self._document(pointer_file, lambda record, _: record) or {}
        target = raw_text(pointer, "runtime_state_root") or ""
        is_ours = not identity or pointer.get("project_id") == identity.get("project_id")
        is_usable = is_ours and files.is_path(target) and os.path.isabs(target)
        self._set_up_at = None
        if pointer.get("record_type") != "ccb_runtime_root_ref" or not is_usable:
            if "ccbd" not in self._names(self._anchor):
                self._set_up_at = time(identity, "created_at")
            return self._anchor
        bound_root = (raw_text(identity, "bound_root") or "").rstrip("/")
        if bound_root and target.startswith(f"{bound_root}/"):
            target = f"{self.evidence.project}{target.removeprefix(bound_root)}"
        stamp = files.stamp(target)
        if not os.path.isdir(target):
            message = f"CCB keeps its state in {one_line(target)}, which is not there."
            fix = "Restore that folder, or start CCB in this project."
            missing = Finding("state_root_missing", Severity.ERROR, message, fix, Ref(pointer_file))
            self._entries[target] = _Entry(stamp, None, missing)
        return target

    def _loop(self, folder: str) -> loops.Loop | None:
        state_file = f"{folder}/{loops.STATE_FILE}"
        events = self._log(f"{folder}/{loops.EVENTS_FILE}", loops.parse_event)
        if loop := self._document(state_file, loops.parse_loop):
            return replace(loop, events=events, folder=folder)
        was_there = events or self._entries[state_file].problem
        return loops.Loop((), None, events, folder, state_is_lost=True) if was_there else None

    def _artifacts(self, logs: Logs) -> dict[str, Artifact]:
        folder = f"{self._root}/{rows.ARTIFACT_FOLDER}"
        promised = {stored.artifact: stored for stored in logs.texts() if stored.artifact}
        names = sorted(promised)
        # Expired artifacts pile up for good, so their folders are listed rather than each one being checked.
        present = {
            kind: set(self._names(f"{folder}/{kind}")) for kind in {os.path.dirname(name) for name in names}
        }

        def parse(data: bytes, file: str, _: object) -> tuple[Artifact | None, Finding | None]:
            if not os.path.realpath(file).startswith(f"{os.path.realpath(folder)}/"):
                return None, None
            damage = damage_to(data, promised[file.removeprefix(f"{folder}/")], file)
            return None if damage else Artifact(file, files.decode(data)), damage

        found = (name for name in names if os.path.basename(name) in present[os.path.dirname(name)])
        return {name: artifact for name in found if (artifact := self._file(f"{folder}/{name}", parse))}

    def _names(self, folder: str) -> list[str]:
        names, problem = _list(folder)
        self._listings[folder] = names
        if problem:
            self._entries[folder] = _Entry(files.stamp(folder), None, problem)
        return names

    def _subfolders(self, folder: str) -> list[str]:
        return [f"{folder}/{name}" for name in self._names(folder)]

    def _document(self, path: str, parse: Callable[[Record, Ref], Value]) -> Value | None:
        return self._file(path, partial(_document, parse, 1))

    def _log(
        self, path: str, parse: Callable[[Record, Ref], Value | None], version: int = 1
    ) -> tuple[Value, ...]:
        def read(data: bytes, file: str, earlier: Log[Value] | None) -> tuple[Log[Value], Finding | None]:
            log = read_log(data, file, parse, earlier, version)
            return log, log.problem

        log = self._file(path, read)
        return log.rows if log else ()

    def _file(self, path: str, parse: Parser[Value]) -> Value | None:
        entry = self._earlier.get(path)
        if entry is None or entry.outdated(path):
            entry = self._read(path, parse, entry.value if entry else None)
        self._entries[path] = entry
        return cast("Value | None", entry.value)

    def _read(self, path: str, parse: Parser[object], earlier: object) -> _Entry:
        # Stamped first, so that a write during the read is noticed next time.
        stamp = files.stamp(path)
        try:
            data = files.read_within(path, self.evidence.project, self._root)
            return _Entry(stamp) if data is None else _Entry(stamp, *parse(data, path, earlier))
        except files.Unreadable as error:
            return _Entry(stamp, None, error.finding)
        except BadJson as bad:
            return _Entry(stamp, None, skipped(bad.fault, Ref(path)))


def _document(
    parse: Callable[[Record, Ref], Value], version: int, data: bytes, file: str, _: object
) -> tuple[Value, Finding | None]:
    record = decode_object(files.decode(data))
    return parse(record, Ref(file)), unknown_version(record, version, Ref(file))


def _list(folder: str) -> tuple[list[str], Finding | None]:
    try:
        return sorted(os.listdir(folder)), None
    except (FileNotFoundError, NotADirectoryError):
        return [], None
    except (OSError, ValueError) as error:
        reason = f"cannot be listed: {getattr(error, 'strerror', None) or error}"
        return [], files.Unreadable(
            folder, "unreadable_file", reason, "Check its permissions and links."
        ).finding
