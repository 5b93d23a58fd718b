"""Rebuilds a run's files as they stood at a past moment."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import digest
from reviewtop.model.text import some
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import Parsed, assemble
from reviewtop.runs.sources.versions import FileHistory, KnownVersion

_MOST_BAD_VERSIONS = 20


class _Rebuilt(Struct):
    data: bytes | None
    changed: datetime | None
    by_claims: bool = False


def with_past_files(evidence: Evidence, history: FileHistory, moment: datetime) -> Evidence:
    parsed: dict[str, Parsed] = {}
    contents: dict[str, bytes] = {}
    written: dict[str, datetime] = {}
    not_recorded, by_claims = [], []
    location, parsers = history.location, history.parsers
    for name in location.files:
        known_versions = history.known_versions(name)
        earlier = [version for version in known_versions if version.time <= moment]
        rebuilt = _rebuild(history, name, earlier, known_versions[len(earlier) :], moment)
        if rebuilt is None and name in parsers:
            not_recorded.append(name)
        if rebuilt is None or rebuilt.data is None:
            continue
        contents[location.path(name)] = rebuilt.data
        if rebuilt.changed:
            written[name] = rebuilt.changed
        if name in parsers:
            parsed[name] = _parse(history, name, rebuilt.data, earlier)
        if rebuilt.by_claims:
            by_claims.append(name)
            if (as_it_stood := parsers[name].as_it_stood) and parsed[name].value is not None:
                parsed[name] = replace(parsed[name], value=as_it_stood(parsed[name].value, moment))

    files = replace(assemble(location, parsed), not_recorded=frozenset(not_recorded), past_contents=contents)
    gaps = {
        "Not recorded at this time": not_recorded,
        "Rebuilt from the times that the agents claimed": by_claims,
    }
    said = tuple(
        f"{gap}: {some([files.ref(name).label for name in names], 6)}."
        for gap, names in gaps.items()
        if names
    )
    digests = {
        name: digest(contents[path]) for name in location.files if (path := location.path(name)) in contents
    }
    return replace(
        evidence,
        facts=Facts(files=files),
        digests=digests,
        modified=written,
        written=written,
        gaps=evidence.gaps + said,
    )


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
    records = history.parsers[name].records if name in history.parsers else None
    if not later or later[0].witnessed or not records:
        # A watcher's first look proves that the file was absent then; a file that never came was always so.
        return known or (_Rebuilt(None, None) if all(version.key is None for version in later) else None)
    (following,) = history.contents(name, [later[0].key])
    if following is None:
        return known or _Rebuilt(None, None)
    if digest(data or b"").growth(following) is None:
        return known
    lines_known, last_line, changed = (data or b"").count(b"\n"), 0, None
    log = history.parse(name, following).value
    for time, ref in () if log is None else records(log):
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


def _parse(history: FileHistory, name: str, data: bytes, earlier: list[KnownVersion]) -> Parsed:
    parsed = history.parse(name, data)
    if history.parsers[name].fails_if_cut and parsed.value is None:
        for before in history.contents(
            name, [version.key for version in reversed(earlier[-_MOST_BAD_VERSIONS:-1])]
        ):
            if before is None:
                break
            if last_good := history.parse(name, before).value:
                return history.parse(name, data, last_good)
    return parsed
