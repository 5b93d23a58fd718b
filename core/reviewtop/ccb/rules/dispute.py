"""A chain's hops as one thread, with the findings that keep coming back."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from reviewtop.ccb.model import ChainRun, Hop, HopVerdict, Stage, in_words
from reviewtop.ccb.rules.timeline import chain_events
from reviewtop.model.dispute import Dispute, Entry, Mover
from reviewtop.model.text import how_often, some
from reviewtop.model.verdict import Attention

_MOST_FINDINGS = 12


def chain_dispute(run: ChainRun) -> Dispute:
    by_reply = {(hop.reply.ref, hop.answered_at): hop for hop in run.hops if hop.reply}
    by_request = {(hop.ref, hop.asked_at): hop for hop in run.hops}
    repeats, thread = _repeats(run.hops), []
    for event in chain_events(run):
        if event.agent == "reviewer" and event.ref and (hop := by_reply.get((event.ref, event.time))):
            notes = [
                (
                    f"again, as in hop {first}"
                    if (first := repeats.get((hop.number, finding)))
                    else "finding",
                    finding,
                )
                for finding in hop.findings[:_MOST_FINDINGS]
            ]
            if hop.verdict and hop.verdict is not HopVerdict.PASS and not hop.fault:
                event = replace(event, text=f"Hop {hop.number}: {in_words(hop.verdict)}")
            else:
                notes = []
            thread.append(Entry(event, hop.verdict is not HopVerdict.PASS, tuple(notes), hop.number))
        elif event.ref and (hop := by_request.get((event.ref, event.time))):
            said = {"changed": "Changed paths", "verified": "Verification results"}
            notes = [
                (label, ", ".join(values))
                for label, name in said.items()
                if (values := hop.request.values(name))
            ]
            thread.append(Entry(event, notes=tuple(notes), hop=hop.number))
        else:
            thread.append(Entry(event))
    move, closing = _whose_move(run)
    if repeats:
        hops = sorted({number for number, _ in repeats})
        closing += (
            f" Findings came back unchanged in {'hop' if len(hops) == 1 else 'hops'} "
            f"{some(list(map(str, hops)))}."
        )
    sent_back = sum(hop.verdict is HopVerdict.REWORK_REQUIRED for hop in run.hops)
    last = (run.hops[-1].verdict or "in review") if run.hops else run.extent
    present = {
        HopVerdict.PASS: "then passed" if sent_back else "passed",
        HopVerdict.REWORK_REQUIRED: "not passed",
    }
    standing = next((words for verdict, words in present.items() if verdict is last), in_words(last))
    return Dispute(
        id=run.name,
        title=f"({run.task})" if run.task else "",
        done=run.verdict.attention is Attention.DONE,
        ref=run.ref,
        standing=f"sent back {how_often(sent_back)}, {standing}" if sent_back else standing,
        thread=tuple(thread),
        move=move,
        closing=closing,
    )


def _repeats(hops: Sequence[Hop]) -> dict[tuple[int, str], int]:
    """For each hop's finding that is not new, the hop that first made it."""
    first_made: dict[str, int] = {}
    repeats = {}
    for hop in hops:
        for finding in hop.findings if hop.verdict is not HopVerdict.PASS else ():
            words = " ".join(re.findall(r"\w+", re.sub(r"^\d+[.)]", "", finding).casefold()))
            is_heading = finding.endswith(":") or not words
            if not is_heading and first_made.setdefault(words, hop.number) != hop.number:
                repeats[hop.number, finding] = first_made[words]
    return repeats


def _whose_move(run: ChainRun) -> tuple[Mover, str]:
    verdict = run.verdict
    if verdict.attention is Attention.DONE:
        return "nobody", f"{verdict.headline}. Nobody's move."
    if verdict.attention is Attention.NEEDS_YOU or not run.waiting:
        return "you", f"{verdict.headline}. Your move: {verdict.next_step}"
    if run.waiting.stage is Stage.REVIEWER:
        return "reviewer", f"The reviewer's move: {run.waiting.agent} has yet to answer."
    return "executor", f"The coder's move: {verdict.headline}."


# difflib takes quadratic time or worse, so longer texts get a cruder comparison.
_MOST_LINES_TO_ALIGN = 300


def compare_hops(before: Hop, after: Hop) -> list[str]:
    """The reply, then the request, each under a heading. Every line starts with "+ ", "- " or two spaces."""
    return [
        f"  REPLY, hop {before.number} to hop {after.number}",
        *_diff(_reply_text(before), _reply_text(after)),
        "  ",
        f"  REQUEST, hop {before.number} to hop {after.number}",
        *_diff(before.request.text, after.request.text),
    ]


def _reply_text(hop: Hop) -> str:
    return hop.reply.text if hop.reply else "(no reply yet)"


def _diff(before: str, after: str) -> list[str]:
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > _MOST_LINES_TO_ALIGN:
        in_old, in_new = set(old), set(new)
        removed = [f"- {line}" for line in old if line not in in_new]
        return removed + [f"{' ' if line in in_old else '+'} {line}" for line in new]
    lines = []
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if change != "equal":
            lines += [f"- {line}" for line in old[old_start:old_end]]
        lines += [f"{' ' if change == 'equal' else '+'} {line}" for line in new[new_start:new_end]]
    return lines
