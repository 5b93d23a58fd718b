"""One spec folder's reader, and its assessment for as long as that is still good."""

import os
from datetime import datetime
from pathlib import Path

from reviewtop.io.files import Unreadable
from reviewtop.live.checkout import Checkout
from reviewtop.model.settings import DORMANT_AFTER, QUIET_AFTER, Policy
from reviewtop.model.text import one_line
from reviewtop.model.times import SECOND, from_epoch
from reviewtop.spec.parse.files import PARSERS, TASKS, Act, Change, Surroundings, assemble, failed
from reviewtop.spec.rules.analysis import Analysis, analyse
from reviewtop.spec.rules.assess import SpecRun, assess_spec
from reviewtop.spec.sources.files import Revision, SpecReader


class TrackedSpec:
    def __init__(self, checkout: Checkout, reader: SpecReader, analysis: Analysis | None) -> None:
        self.folder = folder = reader.folder
        self.checkout = checkout
        self.reader = reader
        self.changed = True
        repository = checkout.project.repository
        inside = repository and folder.is_relative_to(repository.root)
        # The same for a spec's copy in each worktree.
        self.lineage = (
            (repository.common_dir, folder.relative_to(repository.root)) if repository and inside else folder
        )
        self._read_before = False
        self._inputs: object = None
        self._analysis = analysis
        self._prepared: tuple[Analysis, Surroundings] | None = None
        self._assessed: tuple[datetime, SpecRun] | None = None

    def refresh(self, settle: bool) -> list[Revision]:
        stamps = dict(self.reader.stamps)
        try:
            revisions = self.reader.refresh(settle)
        except Exception as error:
            self._give_up(error)
            revisions = []
        self.changed = self.changed or stamps != self.reader.stamps
        if self._read_before:
            return revisions
        self._read_before = True
        return [Revision(name, self.reader.stamps.get(name), None, first=True) for name in PARSERS]

    def changes(self) -> tuple[Change, ...]:
        changes = []
        for name, found in self.reader.stamps.items():
            in_head = self.checkout.git.committed.get(os.path.join(self.folder, name))
            committed_at = in_head.commit_time(found) if in_head else None
            changes.append(Change(committed_at or from_epoch(found.modified_ns / 1e9), name))
        return tuple(sorted(changes, key=lambda change: change.name))

    def prepare(self, acts: tuple[Act, ...], moved_to: Path | None, policy: Policy) -> None:
        project, git = self.checkout.project, self.checkout.git
        inputs = acts, moved_to, project, git
        if not self.changed and inputs == self._inputs:
            return
        analysis = self._analysis
        if not analysis or analysis.files is not self.reader.files or analysis.acts != acts:
            try:
                analysis = analyse(self.reader.files, acts, policy)
            except Exception as error:
                self._give_up(error)
                analysis = analyse(self.reader.files, (), policy)
        self._analysis = analysis
        is_current = self.folder == project.current
        in_hand = is_current or (project.current is None and project.spec_count == 1)
        around = Surroundings(
            project=project.root,
            is_current=is_current,
            plugin_enabled=project.plugin_enabled,
            changes=self.changes(),
            in_hand=in_hand,
            last_commit=git.head if in_hand else None,
            branch=git.branch,
            git_note=git.note,
            moved_to=moved_to,
        )
        self._prepared, self._inputs, self._assessed, self.changed = (analysis, around), inputs, None, False

    def runs(self, now: datetime) -> tuple[SpecRun, ...]:
        if not self._prepared:
            return ()
        if not self._assessed or not self._assessed[0] <= now < self._assessed[1].valid_until:
            analysis, around = self._prepared
            try:
                run = assess_spec(analysis, around, now)
            except Exception as error:
                self._give_up(error)
                run = assess_spec(analyse(self.reader.files, (), analysis.policy), around, now)
            self._assessed = now, run
        return (self._assessed[1],)

    def depends_on_git(self, now: datetime) -> bool:
        """Whether commit times could change this run's attention."""
        repository, run = self.checkout.project.repository, next(iter(self.runs(now)), None)
        if not repository or not run or run.files.tasks.finished:
            return False
        life = run.life
        if life.heartbeat.fresh:
            return life.without_progress is not None
        moved = from_epoch(
            max((found.modified_ns for found in repository.fingerprint() if found), default=0) / 1e9
        )
        # A file written since HEAD last moved is not a checkout's, and is later than any commit.
        written_since = run.active_at is not None and run.active_at > moved + SECOND
        long_ago = life.quiet and now - moved >= (DORMANT_AFTER if life.heartbeat.event else QUIET_AFTER)
        return bool(run.around.moved_to) or not (written_since or long_ago)

    def _give_up(self, error: Exception) -> None:
        """A bug of ours on this run's files becomes its verdict, and the other runs go on."""
        reason = f"could not be interpreted ({one_line(repr(error))})"
        problem = Unreadable(
            self.folder / TASKS, "internal_error", reason, "Please report this, with the run's files."
        )
        self.reader.files = assemble(self.folder, {TASKS: failed(problem, None)})
