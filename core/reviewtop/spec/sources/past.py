"""A run as it stood at a past moment: its files are rebuilt, and the live rules judge them."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.chain.model import ChainRun
from reviewtop.chain.rules.assess import assess_chains
from reviewtop.chain.sources.files import ChainReader
from reviewtop.chain.sources.past import records_at
from reviewtop.io.git import is_blob
from reviewtop.journal.store import Journal
from reviewtop.live.snapshot import Run, Snapshot, by_urgency
from reviewtop.model.text import some
from reviewtop.model.verdict import Ref
from reviewtop.spec.parse.chat import Chat
from reviewtop.spec.parse.files import (
    CHAT,
    PARSERS,
    REVIEWS,
    SIGNALS,
    STATE,
    Change,
    Parsed,
    assemble,
    parse_file,
)
from reviewtop.spec.parse.signals import SignalLog
from reviewtop.spec.rules.analysis import analyse
from reviewtop.spec.rules.assess import SpecRun, assess_spec
from reviewtop.spec.sources.files import PLANNING_FILES
from reviewtop.spec.sources.versions import Known, Past

_LOGS = (SIGNALS, CHAT, REVIEWS)
_MOST_BAD_STATES = 20


class _Rebuilt(Struct):
    data: bytes | None
    changed: datetime | None
    by_claims: bool = False


def replay_snapshot(live: Snapshot, moment: datetime, journal: Journal) -> Snapshot:
    runs: list[Run] = []
    for run in live.runs:
        if isinstance(run, SpecRun):
            runs.append(replay_spec(run, moment, Past(run.path, journal)))
    for project in {run.project: run for run in live.runs if isinstance(run, ChainRun)}.values():
        runs += replay_chains(project, moment)
    return Snapshot(moment, by_urgency(runs), live.searched, live.problems)


def replay_run(live: Run, moment: datetime, past: Past) -> Run:
    if isinstance(live, SpecRun):
        return replay_spec(live, moment, past)
    # Before it began, a chain is shown as it began.
    return next(
        (run for run in replay_chains(live, max(moment, live.started_at or moment)) if run.id == live.id),
        live,
    )


def replay_chains(run: ChainRun, moment: datetime) -> tuple[ChainRun, ...]:
    """Every chain of `run`'s project that had begun by then."""
    reader = ChainReader(run.project)
    reader.refresh()
    return assess_chains(records_at(reader.records, moment), moment)


def replay_spec(live: SpecRun, moment: datetime, past: Past) -> SpecRun:
    past.refresh()
    parsed: dict[str, Parsed] = {}
    contents: dict[str, bytes] = {}
    changes, not_recorded, by_claims = [], [], []
    for name in (*PARSERS, *PLANNING_FILES):
        lineage = past.lineage(name)
        earlier = [version for version in lineage if version.time <= moment]
        rebuilt = _rebuild(past, name, earlier, lineage[len(earlier) :], moment)
        if rebuilt is None and name in PARSERS:
            not_recorded.append(name)
        if rebuilt is None or rebuilt.data is None:
            continue
        if rebuilt.changed:
            changes.append(Change(_commit_time(past, name, rebuilt.data, moment) or rebuilt.changed, name))
        if name in PARSERS:
            contents[name] = rebuilt.data
            parsed[name] = _parse(past, name, rebuilt.data, earlier)
        if rebuilt.by_claims:
            by_claims.append(name)

    files = assemble(live.path, parsed)
    if REVIEWS in by_claims:
        # A later hand may have filled in resolved_at.
        later = [review.resolved_time and review.resolved_time > moment for review in files.reviews]
        reviews = [
            replace(r, resolved=False, resolved_time=None) if is_later else r
            for r, is_later in zip(files.reviews, later, strict=True)
        ]
        files = replace(files, reviews=tuple(reviews))
    files = replace(files, not_recorded=frozenset(not_recorded), past_contents=contents)
    head = next((commit for commit in past.commits if commit.time <= moment), None)
    around = replace(
        live.around,
        changes=tuple(sorted(changes, key=lambda change: change.name)),
        last_commit=head if live.around.in_hand else None,
        branch=None,
        git_note=f"at {head.label}" if head else "not recorded at this time",
        moved_to=None,
    )
    acts = [act for act in live.analysis.acts if act.time <= moment]
    run = assess_spec(analyse(files, acts, live.analysis.policy), around, moment)
    gaps = [f"Not recorded at this time: {some(not_recorded, 6)}."] * bool(not_recorded)
    gaps += [f"Rebuilt from the times that the agents claimed: {some(by_claims)}."] * bool(by_claims)
    return replace(run, verdict=replace(run.verdict, not_known=(*run.verdict.not_known, *gaps, *past.notes)))


def _rebuild(
    past: Past, name: str, earlier: list[Known], later: list[Known], moment: datetime
) -> _Rebuilt | None:
    """None if nothing is known. A log that nobody watched is extended by the records that claim a time
    up to `moment`; the other files carry no times, so they stay as last known."""
    if not earlier and not later:
        return _Rebuilt(None, None)
    base = earlier[-1] if earlier else None
    (data,) = past.contents(name, [base.key]) if base else (None,)
    known = _Rebuilt(data, base.modified or base.time) if base else None
    if not later or later[0].witnessed or name not in _LOGS:
        # A watcher's first look proves that the file was absent then; a file that never came was always so.
        return known or (_Rebuilt(None, None) if all(version.key is None for version in later) else None)
    (following,) = past.contents(name, [later[0].key])
    if following is None:
        return known or _Rebuilt(None, None)
    if not following.startswith(data or b""):
        return known
    lines_known, last_line, changed = (data or b"").count(b"\n"), 0, None
    for time, ref in _dated_records(parse_file(past.folder / name, following).value):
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


def _parse(past: Past, name: str, data: bytes, earlier: list[Known]) -> Parsed:
    path = past.folder / name
    parsed = parse_file(path, data)
    if name == STATE and parsed.value is None:
        for before in past.contents(
            name, [version.key for version in reversed(earlier[-_MOST_BAD_STATES:-1])]
        ):
            if before is None:
                break
            if last_good := parse_file(path, before).value:
                return parse_file(path, data, last_good)
    return parsed


def _commit_time(past: Past, name: str, data: bytes, moment: datetime) -> datetime | None:
    version = next((v for v in reversed(past.committed(name)) if v.commit.time <= moment), None)
    return version.commit.time if version and version.blob and is_blob(data, version.blob) else None
