"""Keeps every run under the given paths read and assessed. One bad run spoils no other."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from pathlib import Path

from reviewtop.journal import entries
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.live.checkout import Checkout
from reviewtop.live.copies import leading_copies
from reviewtop.live.discovery import discover, starting_points
from reviewtop.live.head_start import Readers, read_ahead
from reviewtop.live.snapshot import Run, Snapshot, by_urgency
from reviewtop.live.tracked_chains import TrackedChains
from reviewtop.live.tracked_spec import TrackedSpec
from reviewtop.model.settings import Policy
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import Finding
from reviewtop.spec.parse.files import Act
from reviewtop.spec.sources.files import Revision, SpecReader


class Workspace:
    """Used by one thread at a time, but for `Checkout.read_git`."""

    def __init__(self, paths: Sequence[str | Path], policy: Policy, journal: Journal) -> None:
        self.policy = policy
        self.journal = journal
        self.checkouts: dict[Path, Checkout] = {}
        self._points = starting_points(paths)
        self._head_start: Callable[[], Readers] = dict
        self._specs: dict[Path, TrackedSpec] = {}
        self._acts: dict[str, tuple[Act, ...]] = {}
        self._acts_revision: tuple[object, ...] = ()
        self._journal_problem: Finding | None = None
        self._shown: list[TrackedSpec | TrackedChains] = []
        self._runs: tuple[Run, ...] = ()
        self._valid: tuple[datetime, datetime] | None = None

    def read_ahead(self) -> None:
        self._head_start = read_ahead(self._points, self.policy)

    def refresh(self, hints: Collection[Path] | None = None) -> list[tuple[Path, Revision]]:
        """Look at the hinted folders, or at everything. Returns the spec files that changed."""
        chains = [c.chains for c in self.checkouts.values() if c.chains]
        if hints is not None:
            chains = [chain for chain in chains if not chain.folders.isdisjoint(hints)]
        known = hints is not None and all(
            hint in self._specs or any(hint in chain.folders for chain in chains) for hint in hints
        )
        if hints is not None and known:
            specs = [self._specs[hint] for hint in hints if hint in self._specs]
        else:
            self._discover()
            specs = list(self._specs.values())
            chains = [c.chains for c in self.checkouts.values() if c.chains]
        revisions = [(spec.folder, revision) for spec in specs for revision in spec.refresh(hints is None)]
        for chain in chains:
            chain.refresh()
        self._read_acts()
        if any(spec.changed for spec in specs) or any(chain.changed for chain in chains):
            self.invalidate()
        return revisions

    @property
    def unsettled(self) -> bool:
        return any(spec.reader.unsettled for spec in self._specs.values())

    def only_specs(self, folders: Collection[Path]) -> bool:
        return all(folder in self._specs for folder in folders)

    def invalidate(self) -> None:
        self._valid = None

    def folders(self) -> set[Path]:
        """The folders whose changes matter; never a whole tree."""
        folders = {*self._points, *self._specs}
        for checkout in self.checkouts.values():
            folders.update((checkout.project.root, *checkout.project.searched))
            if checkout.chains:
                folders |= checkout.chains.folders
            if repository := checkout.project.repository:
                folders.add(repository.git_dir / "logs")
        return folders

    def snapshot(self, now: datetime) -> Snapshot:
        if self._valid is None:
            self._prepare()
        if self._valid is None or not self._valid[0] <= now < self._valid[1]:
            self._runs = by_urgency(run for tracked in self._shown for run in tracked.runs(now))
            self._valid = now, min((run.valid_until for run in self._runs), default=LATEST)
        projects = [checkout.project for checkout in self.checkouts.values()]
        problems = [problem for project in projects for problem in project.problems]
        problems += [p for c in self.checkouts.values() if c.chains for p in c.chains.problems]
        return Snapshot(
            now=now,
            runs=self._runs,
            searched=tuple(path for project in projects for path in project.searched),
            problems=(*problems, *filter(None, (self._journal_problem, self.journal.set_aside))),
            checked_at=now,
            provisional=any(checkout.awaits_git for checkout in self.checkouts.values()),
        )

    def ask_git_now(self, with_branch: bool = False) -> None:
        """For commands, which wait for git; the monitor asks on another thread."""
        self._discover()
        for checkout in self.checkouts.values():
            if checkout.git_is_due():
                checkout.read_git(with_branch)
        self.invalidate()

    def read_once(self, now: datetime, with_branch: bool = False) -> Snapshot:
        self.refresh()
        self.ask_git_now(with_branch)
        return self.snapshot(now)

    def read_attention(self, now: datetime) -> Snapshot:
        """Like `read_once`, but starts git only if its answer could change how much attention a run needs."""
        self.refresh()
        snapshot = self.snapshot(now)
        if any(spec.depends_on_git(now) for spec in self._specs.values()):
            self.ask_git_now()
            return self.snapshot(now)
        return snapshot

    def _discover(self) -> None:
        projects = discover(self._points)
        if projects == [checkout.project for checkout in self.checkouts.values()]:
            return
        self.checkouts = {p.root: self.checkouts.get(p.root) or Checkout(p) for p in projects}
        readers, self._head_start = self._head_start(), dict
        specs: dict[Path, TrackedSpec] = {}
        for project in projects:
            checkout = self.checkouts[project.root]
            checkout.update(project)
            for folder in project.specs:
                spec = self._specs.get(folder) or TrackedSpec(
                    checkout, *readers.get(folder, (SpecReader(folder), None))
                )
                specs.setdefault(folder, spec).checkout = checkout
        self._specs = specs
        self.invalidate()

    def _read_acts(self) -> None:
        try:
            revision = entries.acts_revision(self.journal)
            if revision != self._acts_revision:
                self._acts, self._acts_revision = entries.all_acts(self.journal), revision
                self.invalidate()
            self._journal_problem = None
        except JournalError as error:
            self._journal_problem = error.finding

    def _prepare(self) -> None:
        self._shown = [checkout.chains for checkout in self.checkouts.values() if checkout.chains]
        for spec, moved_to in leading_copies(self._specs.values()):
            spec.prepare(self._acts.get(key(spec.folder), ()), moved_to, self.policy)
            self._shown.append(spec)
