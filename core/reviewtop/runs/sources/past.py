"""Rebuilds a spec's files as they stood at a past moment."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.formats.ralph.parse.chat import Chat
from reviewtop.formats.ralph.parse.files import (
    CHAT,
    PARSERS,
    REVIEWS,
    SIGNALS,
    SPECKIT_STATE,
    STATE,
    Parsed,
    assemble,
    files_of,
    parse_file,
)
from reviewtop.formats.ralph.parse.reviews import Review
from reviewtop.formats.ralph.parse.signals import SignalLog
from reviewtop.io.files import digest
from reviewtop.model.text import some
from reviewtop.model.verdict import Ref
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.sources.versions import FileHistory, KnownVersion

_LOGS = (SIGNALS, CHAT, REVIEWS)
_MOST_BAD_STATES = 20


class _Rebuilt(Struct):
    data: bytes | None
    changed: datetime | None
    by_claims: bool = False


def with_past_files(evidence: Evidence, history: FileHistory, moment: datetime) -> Evidence:
    parsed: dict[str, Parsed] = {}
    contents: dict[str, bytes] = {}
    written: dict[str, datetime] = {}
    not_recorded, by_claims = [], []
    for name in files_of(history.folder):
        known_versions = history.known_versions(name)
        earlier = [version for version in known_versions if version.time <= moment]
        rebuilt = _rebuild(history, name, earlier, known_versions[len(earlier) :], moment)
        if rebuilt is None and name in PARSERS:
            not_recorded.append(name)
        if rebuilt is None or rebuilt.data is None:
            continue
        contents[name] = rebuilt.data
        if rebuilt.changed:
            written[name] = rebuilt.changed
        if name in PARSERS:
            parsed[name] = _parse(history, name, rebuilt.data, earlier)
        if rebuilt.by_claims:
            by_claims.append(name)

    files = replace(
        assemble(history.folder, parsed), not_recorded=frozenset(not_recorded), past_contents=contents
    )
    if REVIEWS in by_claims:
        files = replace(files, reviews=tuple(_as_it_stood(review, moment) for review in files.reviews))
    gaps = {
        "Not recorded at this time": not_recorded,
        "Rebuilt from the times that the agents claimed": by_claims,
    }
    said = tuple(f"{gap}: {some(names, 6)}." for gap, names in gaps.items() if names)
    digests = {name: digest(data) for name, data in contents.items()}
    return replace(
        evidence, files=files, digests=digests, modified=written, written=written, gaps=evidence.gaps + said
    )


def _as_it_stood(review: Review, moment: datetime) -> Review:
    """A later hand may have filled in resolved_at."""
    resolved_later = review.resolved_time is not None and review.resolved_time > moment
    return replace(review, resolved=False, resolved_time=None) if resolved_later else review


def _rebuild(
    history: FileHistory, name: str, earlier: list[KnownVersion], later: list[KnownVersion], moment: datetime
) -> _Rebuilt | None:
    """None if nothing is known. A log that nobody watched is extended by the records that claim a time
    up to `moment`; the other files carry no times, so they stay as last known."""
    if not earlier and not later:
        return _Rebuilt(None, None)
    base = earlier[-1] if earlier else None
    (data,) = history.contents(name, [base.key]) if base else (None,)
    known = _Rebuilt(data, base.modified or base.time) if base else None
    if not later or later[0].witnessed or name not in _LOGS:
        # A watcher's first look proves that the file was absent then; a file that never came was always so.
        return known or (_Rebuilt(None, None) if all(version.key is None for version in later) else None)
    (following,) = history.contents(name, [later[0].key])
    if following is None:
        return known or _Rebuilt(None, None)
    if digest(data or b"").growth(following) is None:
        return known
    lines_known, last_line, changed = (data or b"").count(b"\n"), 0, None
    for time, ref in _dated_records(parse_file(history.folder / name, following).value):
        # A record dated before a version that lacks it has an invented time.
        if (ref.line or 0) <= lines_known or time is None or (base and time < base.time):
            continue
        if time > moment:
            break
        last_line, changed = ref.last_line or ref.line or 0, max(time, changed or time)
    if not last_line:
        return known or _Rebuilt(b"", None, by_claims=True)
    extended = b"\n".join(following.split(b"\n")[:last_line]) + b"\n"
    return _Rebuilt(extended, max(filter(None, (changed, known.changed if known else None))), by_claims=True)


def _dated_records(value: object) -> Iterator[tuple[datetime | None, Ref]]:
    if isinstance(value, SignalLog):
        beats = value.heartbeats
        records = [(time, Ref("", line)) for time, line in zip(beats.times, beats.lines, strict=True)]
        records += [(event.time, event.ref) for event in value.events]
        yield from sorted(records, key=lambda record: record[1].line or 0)
    elif isinstance(value, Chat):
        yield from ((message.time, message.ref) for message in value.messages)
    elif isinstance(value, tuple):
        yield from ((review.time, review.ref) for review in value)


def _parse(history: FileHistory, name: str, data: bytes, earlier: list[KnownVersion]) -> Parsed:
    path = history.folder / name
    parsed = parse_file(path, data)
    if name in (STATE, SPECKIT_STATE) and parsed.value is None:
        for before in history.contents(
            name, [version.key for version in reversed(earlier[-_MOST_BAD_STATES:-1])]
        ):
            if before is None:
                break
            if last_good := parse_file(path, before).value:
                return parse_file(path, data, last_good)
    return parsed
