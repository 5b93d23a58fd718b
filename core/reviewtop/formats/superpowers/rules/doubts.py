"""What the controller settled without a person, which goes with the ledger when the run succeeds."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from reviewtop.formats.superpowers.parse.ledger import Entry, Ledger, Said
from reviewtop.formats.superpowers.rules.reviews import is_approved, parked_in, rounds_in
from reviewtop.model.audit import Doubt
from reviewtop.model.text import one_line, plural, sentence

_QUOTE_WIDTH = 600
_LEAD_IN = re.compile(r"(?i:parked|ruling)(?: \d+)? ?[:：—–-]+ ?")
_NOTHING = re.compile(r"[^:：—]{0,80}[:：—-]\W*(?i:none|nothing|n/a|0)\W*$|[^:：—]*[:：]?$")
_PARKS = re.compile(r"Ruling: park(?:ed)?\b")
_SELF_REVIEW = re.compile(r"[^:]*: ?self[- ]review", re.IGNORECASE)


def doubts(ledger: Ledger, threads: Mapping[str, Sequence[Entry]]) -> Iterator[Doubt]:
    for name, thread in threads.items():
        yield from (doubt for entry in thread for doubt in _settled(entry, name))
        completion = next((entry for entry in reversed(thread) if entry.said is Said.COMPLETE), None)
        if not completion or any(entry.said is Said.PARKED for entry in thread):
            continue
        last = next(reversed(rounds_in(thread)), None)
        if count := parked_in(completion):
            message = (
                f"Task {name} was completed with {plural(count, 'finding')} parked: {_quote(completion)}"
            )
            yield Doubt("finding_parked", name, message, ref=completion.ref)
        elif last and last.left_open and not is_approved(completion):
            message = (
                f"Task {name} was completed with no word of what its last round left open: {_quote(last)}"
            )
            yield Doubt("finding_left_open", name, message, ref=last.ref)
    for entry in (entry for entry in ledger.entries if not entry.tasks):
        yield from _settled(entry, None)
        if entry.said is Said.FINAL and _SELF_REVIEW.match(entry.text):
            message = f"Nobody independent reviewed the branch: {_quote(entry)}"
            yield Doubt("self_reviewed", None, message, ref=entry.ref)


def with_rulings_counted(found: Sequence[Doubt]) -> Iterator[Doubt]:
    """One for each task and one for the run, since a finding's task is what puts that task in doubt."""
    rulings = Counter(doubt.task for doubt in found if doubt.code == "ruling_made")
    for doubt in found:
        if doubt.code != "ruling_made" or rulings[doubt.task] == 1:
            yield doubt
        elif count := rulings.pop(doubt.task, 0):
            on = f" on task {doubt.task}" if doubt.task else ""
            yield replace(doubt, message=f"The controller made {count} rulings{on}.")


def _settled(entry: Entry, task: str | None) -> Iterator[Doubt]:
    on = f" on task {task}" if task else ""
    if (entry.said is Said.PARKED and (task or not _NOTHING.match(entry.text))) or _PARKS.match(entry.text):
        yield Doubt(
            "finding_parked", task, f"The controller parked a finding{on}: {_quote(entry)}", ref=entry.ref
        )
    elif entry.said is Said.RULING:
        yield Doubt("ruling_made", task, f"The controller made a ruling{on}: {_quote(entry)}", ref=entry.ref)


def _quote(entry: Entry) -> str:
    """It ends the sentence."""
    lead_in = _LEAD_IN.match(entry.text)
    return sentence(f"“{one_line(entry.text[lead_in.end() if lead_in else 0 :], _QUOTE_WIDTH)}”")
