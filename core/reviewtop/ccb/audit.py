"""Whether a chain's "done" can be trusted: its breaches, its verdicts, and what CCB made of its work."""

import os
from collections.abc import Iterator

from reviewtop.ccb.model import ChainRun, Hop, HopVerdict, Terminal, in_words
from reviewtop.ccb.parse.promotion import ROUND_FILE, Promotion, parse_promotion
from reviewtop.io.files import MAX_FILE_BYTES, Unreadable, decode, read_within
from reviewtop.io.git import GitUnavailable, find_repository
from reviewtop.io.jsonl import BadJson, decode_object
from reviewtop.model.audit import Audit, Change, Doubt, Item, Said, Subject
from reviewtop.model.text import plural
from reviewtop.model.verdict import Severity

_CLAIMS = {"Changed paths": "Changed, the coder says", "Verification results": "Verified, the coder says"}


class ChainAudit:
    """It reads the loop's record, and asks git."""

    def __init__(self, chain: ChainRun) -> None:
        self._chain, self._repository = chain, find_repository(chain.project)
        troubles = (
            f for f in chain.findings if f not in chain.violations and f.severity is not Severity.NOTE
        )
        self._gaps = [finding.message for finding in troubles]
        if chain.is_incomplete:
            self._gaps.append(
                "With some of its records lost, the chain was not checked against the protocol."
            )

    def audit(self) -> Audit:
        chain, promotion = self._chain, self._promotion()
        items = [self._node(promotion), *(self._promoted(promotion) if promotion else ())]
        return Audit(chain.name, chain.extent, items, list(dict.fromkeys(self._gaps)))

    def _promotion(self) -> Promotion | None:
        chain = self._chain
        if not (chain.ruling and chain.node):
            self._gaps.append("It is in no loop of CCB's, so no commit is on record for it.")
            return None
        path = os.path.join(os.path.dirname(chain.ruling.ref.file), ROUND_FILE)
        try:
            if (data := read_within(path, chain.project)) is not None:
                return parse_promotion(decode_object(decode(data), MAX_FILE_BYTES), chain.node)
            why = "is missing" if chain.ruling.loop_result else "comes only once the loop has a result"
        except (Unreadable, BadJson):
            why = "cannot be read"
        self._gaps.append(f"What CCB promoted is not known: {ROUND_FILE} {why}.")
        return None

    def _node(self, promotion: Promotion | None) -> Item:
        chain = self._chain
        judged = [hop for hop in chain.hops if hop.verdict]
        done, why = chain.terminal is Terminal.DONE, "CCB made it of the files that passed"
        return Item(
            subject=Subject.TASK,
            id=chain.name,
            title=chain.task or "",
            done=done,
            ref=chain.ref,
            objection=self._objection(judged[-1] if judged else None),
            doubts=[Doubt(found.code, chain.name, found.message) for found in chain.violations],
            review=str(judged[-1].verdict) if judged else "",
            unreviewed=done and not judged,
            story=_fate(promotion) if promotion else "",
            notes=list(self._notes()),
            verdicts=[_said(hop) for hop in judged],
            changes=self._changes(promotion.reviewed, why) if promotion else (),
        )

    def _objection(self, last: Hop | None) -> str:
        ruling = self._chain.ruling
        if last and last.verdict is not HopVerdict.PASS:
            finding = next((line for line in last.findings if not line.endswith(":")), "")
            verdict = in_words(str(last.verdict))
            return f"The last verdict, on hop {last.number}, is {verdict}" + (
                f": {finding}" if finding else "."
            )
        return f"CCB failed the node: {ruling.summary}." if ruling and ruling.failed else ""

    def _notes(self) -> Iterator[tuple[str, str]]:
        chain = self._chain
        if chain.allowed_paths:
            yield "Allowed paths", ", ".join(chain.allowed_paths)
        for field, label in _CLAIMS.items() if chain.hops else ():
            if values := chain.hops[-1].request.values(field):
                yield label, "; ".join(values)
        if chain.final_reply and chain.final_reply.text.strip():
            yield "The coder's last word", chain.final_reply.text.strip()

    def _promoted(self, promotion: Promotion) -> Iterator[Item]:
        if (
            promotion.before
            and (changes := self._changes(promotion.after, "CCB promoted it"))
            and self._repository
        ):
            span = promotion.before, promotion.after
            try:
                files = self._repository.difference(*span)
            except GitUnavailable as error:
                self._gaps.append(f"What CCB promoted cannot be shown: {error}.")
                return
            title = (
                f"What CCB promoted{', and took back' * promotion.rolled_back}: {plural(len(files), 'file')}"
            )
            story = f"The work of every node of the loop, from {span[0][:7]} to {span[1][:7]}."
            yield Item(
                subject=Subject.BRANCH, title=title, story=story, changes=changes, files=files, span=span
            )

    def _changes(self, sha: str, why: str) -> list[Change]:
        trouble = "it is not in the repository" if self._repository else "the project is not a git repository"
        try:
            if sha and self._repository and (files := self._repository.changes([sha])):
                return [Change(commit, files[sha], why) for commit in self._repository.commits(sha, most=1)]
        except GitUnavailable as error:
            trouble = str(error)
        self._gaps += [f"The patch of {sha[:7]} cannot be shown: {trouble}."] if sha else []
        return []


def _said(hop: Hop) -> Said:
    words = f"The reply {hop.fault.reason}." if hop.fault else "\n".join(hop.findings)
    return Said(str(hop.verdict), words, hop.answered_at, hop.reply.ref if hop.reply else hop.ref)


def _fate(promotion: Promotion) -> str:
    if not (promotion.after and promotion.reviewed):
        return f"CCB promoted none of its work: the loop's result is {promotion.result or 'not known'}."
    undone = ", and then rolled it back" if promotion.rolled_back else ""
    return f"CCB promoted it to {promotion.branch or 'the project'} in {promotion.after[:7]}{undone}."
