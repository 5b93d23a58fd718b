"""Builds one run's history again and again, reading each past version of its files only once."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from reviewtop.io.git import Commit
from reviewtop.journal import agent_states
from reviewtop.journal.events import JournalEvents
from reviewtop.model.agents import Agent, AgentState
from reviewtop.model.events import Basis, Box, Event, Kind, merge
from reviewtop.model.verdict import Attention, Ref
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Detail, History, HistoryQuery, OnProgress
from reviewtop.runs.files import RunFiles
from reviewtop.runs.format import Format
from reviewtop.runs.history.overview import Tally, overview
from reviewtop.runs.history.story import Dating
from reviewtop.runs.rules.agents import describe_agent
from reviewtop.runs.sources.ticks import TasksIn, task_changes, tasks_then
from reviewtop.runs.sources.versions import FileHistory, KnownVersion
from reviewtop.runs.tasks import Task


class Timeline:
    def __init__(self, past: FileHistory) -> None:
        self.past = past
        self._dating, self._journalled = Dating(past), JournalEvents(past.journal, past.location.id)
        self._ticks = _Ticks(past)

    def read(self, run: Detail, format: Format[Any], case: Case, query: HistoryQuery) -> History:
        """`case` is live or replayed, and nothing after the query's time is shown."""
        now, self._dating.query = query.time, query
        story = format.story(case, self._dating, query.most_routine)
        self._ticks.refresh(format.tasks_in, case.files, query.progress)
        commits = [commit for commit in reversed(self.past.git.log.commits) if commit.time <= now]
        ours = self._journalled.until(now)
        streams = [
            *story.streams,
            [event for event in self._ticks.events if event.time and event.time <= now],
            _commit_events(case, commits, self.past.own_commits()),
            [event for event in story.lapses if event.time and event.time <= now],
            [_agent_event(*change) for change in agent_states.changes(self.past.journal, run.id, now)],
            [event for event in ours if event.kind is not Kind.HEARTBEAT],  # those are in its own files
        ]
        events = merge(streams, now)
        decisions = [*story.decisions, *(event.decision for event in ours if event.decision)]
        decisions.sort(key=lambda decision: decision.time or now)
        tallies = [tally for tally in self._ticks.tallies if tally.time <= now]
        is_working = run.verdict.attention is Attention.WORKING
        glance = overview(case, story, events, tallies, query, is_working)
        return History(run, now, query.replay, events, decisions, glance, memory=self)


class _Ticks:
    """Tasks being checked and unchecked, in every known version."""

    def __init__(self, history: FileHistory) -> None:
        self.events: list[Event] = []
        self.tallies: list[Tally] = []
        self._history = history
        self._read: list[int] = []
        self._tasks: Sequence[Task] = ()

    def refresh(self, tasks_in: TasksIn, files: RunFiles, progress: OnProgress) -> None:
        history, role = self._history, self._history.location.ticks
        known_versions = history.known_versions(role) if role in history.parsers else []
        keys = [hash(version.key) for version in known_versions]
        if keys[: len(self._read)] != self._read:
            self.events, self.tallies, self._read, self._tasks = [], [], [], ()
        unread = known_versions[len(self._read) :]
        for version, data in zip(unread, history.contents(role, [v.key for v in unread]), strict=True):
            self._read.append(hash(version.key))
            progress(len(self._read), len(keys))
            if tasks := tasks_then(history, tasks_in, files, data):
                changes = task_changes(self._tasks, tasks.tasks) if self._tasks else ()
                self.events += (_tick_event(version, change.after) for change in changes)
                self.tallies.append(Tally(version.time, tasks.done, tasks.total))
                self._tasks = tasks.tasks


def _tick_event(version: KnownVersion, task: Task) -> Event:
    tick = Box.CHECKED if task.done else Box.UNCHECKED
    text, ref = f"{tick} {task.label}", Ref(task.ref.file, task.ref.line, task.ref.excerpt)
    return Event(version.time, version.basis, Kind.TASK, "", task.name, text, ref, text, label=tick)


def _commit_events(case: Case, commits: list[Commit], own: Collection[str]) -> list[Event]:
    """Of `commits`, oldest first: those that touch the run, and any others made while it was worked on."""
    positions = [position for position, commit in enumerate(commits) if commit.sha in own]
    in_hand, branch = case.evidence.place.in_hand, case.evidence.branch
    ongoing = in_hand and not case.life.finished
    if not positions:
        shown = commits[-len(branch.commits) :] if ongoing and branch and branch.commits else []
    elif in_hand:
        shown = commits[positions[0] : None if ongoing else positions[-1] + 1]
    else:
        shown = [commits[position] for position in positions]
    return [Event(c.time, Basis.COMMIT, Kind.COMMIT, "git", "", c.label, body=c.sha) for c in shown]


def _agent_event(time: datetime, agent: Agent) -> Event:
    said = "at work" if agent.state is AgentState.WORKING else describe_agent(agent, time)
    text = f"{agent.title} is {said}"
    return Event(time, Basis.SEEN, Kind.AGENT, agent.role or "", "", text, body=text, agent_state=agent.state)
