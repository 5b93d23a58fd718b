"""Lays out every task's evidence, flagged or not, with what belongs to no task."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from reviewtop.io.git import GitUnavailable
from reviewtop.model.audit import Asked, Audit, Change, Doubt, Inspection, Item, Remark, Said, Subject
from reviewtop.model.commits import CITED, Commit, FileChange
from reviewtop.model.text import capitalised, one_line, plural, some
from reviewtop.model.times import LATEST
from reviewtop.runs.audit.doubts import is_after_review
from reviewtop.runs.audit.examined import Examined
from reviewtop.runs.audit.ledger import TaskPast
from reviewtop.runs.audit.parts import ASKED, parts_of
from reviewtop.runs.case import Case
from reviewtop.runs.facts import Review, TaskReviews
from reviewtop.runs.history.afterwards import Afterwards, gutting
from reviewtop.runs.history.work import Work
from reviewtop.runs.tasks import ALL_TASKS, Task

_BOOKKEEPING = ("commit", "requirements", "design", "skills")
_MOST_AFTERWARDS, _MOST_SEARCHED = 5, 50

Sizes = Mapping[str, Sequence[FileChange]]


def commits_to_show(run: Examined, work: Work) -> list[Commit]:
    """The run's, and whatever else its branch gained meanwhile, since that would be merged with it."""
    branch = run.evidence.branch
    shas = {each.commit.sha for each in work.commits}
    shas |= {c.sha for c in run.since_it_began} & {c.sha for c in branch.commits} if branch else set()
    shas |= {past.tick.commit for _, past in run.tasks if past.tick and past.tick.commit}
    known = {commit.sha: commit for commit in (*run.commits, *(each.commit for each in work.commits))}
    return sorted((known[sha] for sha in known if sha in shas), key=lambda commit: commit.time)


class Assembly:
    def __init__(
        self,
        case: Case,
        run: Examined,
        inspection: Inspection,
        work: Work,
        sizes: Sizes,
        remarks: Iterable[Remark],
    ) -> None:
        self._remarks: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for remark in remarks:
            self._remarks[remark.task].append((remark.label, remark.text))
        self._case, self._run, self._inspection, self._work, self._sizes = case, run, inspection, work, sizes
        self._commits = {commit.sha: commit for commit in commits_to_show(run, work)}
        self._by_prefix = {sha[:7]: sha for sha in self._commits}
        may_be_reviewed = case.facts.has_reviewer or run.verdicts.role
        self._unreviewed = {task.name for task in case.facts.unreviewed if may_be_reviewed}
        self._afterwards = Afterwards(work)
        self._reasons: dict[str, dict[str, str]] = defaultdict(dict)  # by task and commit
        for each in work.commits:
            for name, why in each.tasks.items():
                self._reasons[name][each.commit.sha] = why
        self._doubts: dict[str | None, list[Doubt]] = defaultdict(list)
        for doubt in inspection.doubts:
            self._doubts[doubt.task].append(doubt)
        self._erased: dict[str, list[Said]] = defaultdict(list)
        for erased in run.verdicts.erased(case.facts, case.now):
            for name in erased.event(case.facts).tasks:
                self._erased[name].append(
                    Said(erased.review.status, _words(erased.review), erased.time, erased=True)
                )

    def audit(self) -> Audit:
        tasks = [self._task(task, past) for task, past in self._run.tasks]
        items = [*self._about_the_run(), *tasks]
        items.sort(key=_urgency)
        items += [*self._deleted(), *self._stray(), *self._whole()]
        done = sum(task.done for task in tasks)
        extent = (
            f"{plural(done, 'task')} checked"
            if done == len(tasks)
            else f"{done:,} of {plural(len(tasks), 'task')} checked"
        )
        extent = capitalised(self._case.position) or extent
        gaps = [
            *self._inspection.not_checked,
            *([f"Not all commits are shown: {t}."] if (t := self._work.trouble) else ()),
        ]
        return Audit(self._case.files.location.name, extent, items, gaps)

    def _task(self, task: Task, past: TaskPast) -> Item:
        facts = self._case.facts
        history = facts.convergence.histories.get(task.name)
        reviews = history.reviews if history else ()
        notes = [
            (part.label, part.text)
            for part in parts_of(past.last).notes
            if part.label.lower() not in _BOOKKEEPING
        ]
        verdicts = [Said(review.status, _words(review), review.time, review.ref) for review in reviews]
        cited = [text for _, text in notes] + [said.text for said in verdicts] + facts.notes_on(task.name)
        return Item(
            subject=Subject.TASK,
            id=task.id,
            title=task.title,
            done=task.done,
            ref=task.ref,
            objection=_objection(history) if history and facts.objection_to(task) else "",
            doubts=self._doubts.get(task.name, ()),
            review=facts.verdict_on(task),
            unreviewed=task.name in self._unreviewed and task.done,
            asked=_asked(past),
            story=self._ticked(past),
            notes=[*notes, *self._remarks[task.name]],
            verdicts=[*self._erased.get(task.name, ()), *verdicts],
            changes=self._changes(task, past, history, cited),
        )

    def _ticked(self, past: TaskPast) -> str:
        if not past.last.done:
            return "Not ticked."
        if not past.tick:
            return "When it was ticked is not known."
        if not past.tick.commit:
            return "Its tick is in no commit."
        if past.while_open:
            return f"Ticked by {past.tick.commit[:7]}."
        return f"It arrived already ticked, in {past.tick.commit[:7]}, so what it asked before is not known."

    def _changes(
        self, task: Task, past: TaskPast, history: TaskReviews | None, cited: list[str]
    ) -> list[Change]:
        reasons = self._reasons[task.name]
        for written in CITED.findall("\n".join(cited)):
            if (sha := self._by_prefix.get(written[:7])) and sha.startswith(written):
                reasons.setdefault(sha, "the agents cite it")
        for doubt in (doubt for doubt in self._doubts.get(task.name, ()) if doubt.commit in self._commits):
            reasons.setdefault(doubt.commit or "", "a doubt cites it")
        passed = history.verdict if history and history.verdict.status == "PASS" else None

        def change(commit: Commit, why: str) -> Change:
            is_work = passed and self._run.sources_of(commit.sha)
            late = bool(passed and is_work and is_after_review(self._run, past, passed, commit))
            return Change(commit, self._sizes.get(commit.sha, ()), why, late)

        later = []
        if past.tick and task.done:
            for each, paths in islice(self._afterwards.commits(task.name, past.tick.time), _MOST_SEARCHED):
                gutted = gutting(self._sizes.get(each.commit.sha, ()), paths)
                if each.commit.sha in reasons:
                    reasons[each.commit.sha] = gutted or reasons[each.commit.sha]
                elif gutted or (passed and not each.tasks):
                    why = gutted or f"it changes {some(sorted(map(one_line, paths)), 2)}"
                    later.append(
                        Change(each.commit, self._sizes.get(each.commit.sha, ()), why, bool(passed), False)
                    )
        own = [change(self._commits[sha], why) for sha, why in reasons.items() if sha in self._commits]
        return sorted((*own, *later[:_MOST_AFTERWARDS]), key=lambda each: each.commit.time)

    def _about_the_run(self) -> Iterator[Item]:
        names = {task.name for task, _ in self._run.tasks}
        facts = self._case.facts
        if facts.final_words:
            names.add(ALL_TASKS)
            whole = facts.convergence.histories.get(ALL_TASKS)
            yield Item(
                subject=Subject.RUN,
                title="The final review",
                ref=whole.verdict.ref if whole else facts.final_words[-1][0],
                objection=_objection(whole) if whole and whole.active else "",
                review=whole.verdict.status if whole else "",
                notes=[(f"Line {ref.line}", words) for ref, words in facts.final_words],
            )
        for history in (issue for issue in facts.convergence.issues if issue.task_id not in names):
            yield Item(
                subject=Subject.RUN,
                title=f"The review of “{one_line(history.task_id, 60)}”",
                ref=history.verdict.ref,
                objection=_objection(history),
                review=history.verdict.status,
                verdicts=[Said(r.status, _words(r), r.time, r.ref) for r in history.reviews],
            )
        if doubts := self._doubts.get(None):
            shas = dict.fromkeys(doubt.commit for doubt in doubts if doubt.commit in self._commits)
            changes = [self._change(self._commits[sha]) for sha in shas if sha]
            of_tests = all(doubt.code == "tests_weakened" for doubt in doubts)
            title = "The run's tests" if of_tests else "The run as a whole"
            yield Item(subject=Subject.RUN, title=title, doubts=doubts, changes=changes)

    def _deleted(self) -> Iterator[Item]:
        titles = {past.last.title for _, past in self._run.tasks}
        # Until something is ticked, the plan is still being drafted.
        began = min((box.time for box in self._run.boxes), default=LATEST)
        for past in self._run.ledger.values():
            if past.deleted and past.deleted.time >= began and past.last.title not in titles:
                commit = self._commits.get(past.deleted.commit or "")
                state = "ticked" if past.last.done else "open"
                where = f"by {past.deleted.commit[:7]}" if past.deleted.commit else "in no commit"
                yield Item(
                    subject=Subject.DELETED,
                    id=past.last.id,
                    title=one_line(past.last.title.replace("**", "")),
                    asked=_asked(past),
                    story=f"Deleted while {state}, {where}.",
                    changes=[self._change(commit, "it deleted the task")] if commit else (),
                )

    def _stray(self) -> Iterator[Item]:
        taken = {sha for reasons in self._reasons.values() for sha in reasons}
        branch = self._run.evidence.branch
        to_merge = {commit.sha for commit in branch.commits} if branch else set()
        taken |= {each.commit.sha for each in self._work.commits if each.later or each.plans} - to_merge
        stray = [c for sha, c in self._commits.items() if sha not in taken and self._run.sources_of(sha)]
        if stray:
            title = plural(len(stray), "commit") + (" of no task" if self._run.tasks else "")
            yield Item(subject=Subject.STRAY, title=title, changes=[self._change(commit) for commit in stray])

    def _whole(self) -> Iterator[Item]:
        branch, head = self._run.evidence.branch, self._run.evidence.head
        own = [each.commit for each in self._work.commits if not each.later]
        if branch and branch.point and branch.commits and head:
            title = f"The whole branch: {plural(len(branch.changes), 'file')}"
            span, files, about = (branch.point, head.sha), branch.changes, f"{branch.summary}."
        elif own and own[0].parents and (repository := self._run.history.git.repository):
            span = own[0].parents[0], own[-1].sha
            try:
                files = repository.difference(*span)
            except GitUnavailable:
                return
            title = f"The whole run: {plural(len(files), 'file')}"
            about = (
                f"All that changed from its first commit, {own[0].sha[:7]}, to its last, {own[-1].sha[:7]}."
            )
        else:
            return
        yield Item(subject=Subject.BRANCH, title=title, story=about, files=files, span=span)

    def _change(self, commit: Commit, why: str = "") -> Change:
        return Change(commit, self._sizes.get(commit.sha, ()), why)


def _urgency(item: Item) -> tuple[bool, ...]:
    """What concerns the whole run leads if it is flagged, and otherwise follows the tasks."""
    return not item.objection, not item.doubts, item.subject is Subject.RUN and not item.is_flagged


def _asked(past: TaskPast) -> list[Asked]:
    first, at_tick, now = (parts_of(each) for each in (past.first, past.when_ticked or past.last, past.last))
    found = (Asked(label, first.text(label), at_tick.text(label), now.text(label)) for label in ASKED)
    return [part for part in found if part.first or part.at_tick or part.now]


def _objection(history: TaskReviews) -> str:
    review = history.verdict
    grade = f" ({review.severity})" if review.severity not in ("", "none") else ""
    return f"The reviewer's {review.status}{grade} stands" + (f": {review.summary}" if review.summary else "")


def _words(review: Review) -> str:
    said = (review.criterion or review.title, review.evidence, review.is_cycle and review.fix_hint)
    return "\n".join(text for text in said if text and text.casefold() not in ("none", "n/a"))
