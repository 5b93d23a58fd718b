"""Builds one run's history again and again, reading each past version of its files only once."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from reviewtop.journal import agent_states
from reviewtop.journal.events import JournalEvents
from reviewtop.model.agents import Agent, AgentState
from reviewtop.model.events import Basis, Box, Event, Kind, merge
from reviewtop.model.verdict import Attention, Ref
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Detail, History, HistoryQuery, OnProgress
from reviewtop.runs.files import RunFiles
from reviewtop.runs.format import Format
from reviewtop.runs.history.attribution import BoxChange
from reviewtop.runs.history.erased import PastVerdicts
from reviewtop.runs.history.overview import Tally, overview
from reviewtop.runs.history.story import Dating
from reviewtop.runs.history.work import WorkReader
from reviewtop.runs.rules.agents import describe_agent
from reviewtop.runs.sources.ticks import TasksIn, task_changes, tasks_then, with_other_branches
from reviewtop.runs.sources.versions import FileHistory, KnownVersion
from reviewtop.runs.tasks import Task

_WATCHER_LAG = timedelta(seconds=2)  # a tick that is committed at once is seen after its commit


class Timeline:
    def __init__(self, past: FileHistory) -> None:
        self.past = past
        self._dating, self._journalled = Dating(past), JournalEvents(past.journal, past.location.id)
        self._ticks, self._work = _Ticks(past), WorkReader(past)
        self._verdicts: PastVerdicts | None = None

    def read(self, run: Detail, format: Format[Any], case: Case, query: HistoryQuery) -> History:
        """`case` is live or replayed, and nothing after the query's time is shown."""
        now, self._dating.query = query.time, query
        story = format.story(case, self._dating, query.most_routine)
        self._ticks.refresh(format.tasks_in, case.files, query.progress)
        work = self._work.read(case, self._ticks.boxes(), now)
        self._verdicts = self._verdicts or PastVerdicts(self.past, format.reviews_role, format.reviews_in)
        erased = [each.event(case.facts) for each in self._verdicts.erased(case.facts, now)]
        erased.sort(key=lambda event: event.time or now)
        ours = self._journalled.until(now)
        streams = [
            erased,
            *story.streams,
            [event for event in self._ticks.events if event.time and event.time <= now],
            work.events,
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
        return History(run, now, query.replay, events, decisions, glance, work, memory=self)


class _Ticks:
    """Tasks being checked and unchecked, in every known version."""

    def __init__(self, history: FileHistory) -> None:
        self.events: list[Event] = []
        self.tallies: list[Tally] = []
        self._boxes: list[BoxChange] = []
        self._history = history
        self._read: list[int] = []
        self._tasks: Sequence[Task] = ()  # with the ticks of every branch so far
        self._last: dict[object, Sequence[Task]] = {}  # the last version by its key, if a commit gave it

    def refresh(self, tasks_in: TasksIn, files: RunFiles, progress: OnProgress) -> None:
        history, role = self._history, self._history.location.ticks
        known_versions = history.known_versions(role) if role in history.parsers else []
        keys = [hash(version.key) for version in known_versions]
        if keys[: len(self._read)] != self._read:
            self.events, self.tallies, self._read, self._tasks, self._boxes = [], [], [], (), []
            self._last = {}
        unread = known_versions[len(self._read) :]
        for version, data in zip(unread, history.contents(role, [v.key for v in unread]), strict=True):
            self._read.append(hash(version.key))
            progress(len(self._read), len(keys))
            if tasks := tasks_then(history, tasks_in, files, data):
                # A squashed run comes with its boxes checked. Where history merely ends, nothing is known.
                arrived = not self._tasks
                is_dated = not arrived or (version.commit and version.commit not in history.git.log.ends)
                joined = with_other_branches(self._tasks, self._bases(version, tasks_in, files), tasks.tasks)
                for _, task in task_changes(self._tasks, joined) if is_dated else ():
                    self.events.append(_tick_event(version, task))
                    self._boxes.append(BoxChange(task.name, task.done, version.time, version.commit, arrived))
                self.tallies.append(Tally(version.time, sum(task.done for task in joined), tasks.total))
                self._tasks, self._last = joined, {version.key: tasks.tasks} if version.commit else {}

    def _bases(self, version: KnownVersion, tasks_in: TasksIn, files: RunFiles) -> list[Sequence[Task]]:
        """None after what a watcher saw, which may have been discarded since."""
        history, keys = self._history, version.bases if self._last else ()
        others = history.contents(history.location.ticks, [key for key in keys if key not in self._last])
        parsed = [tasks.tasks for data in others if (tasks := tasks_then(history, tasks_in, files, data))]
        return [*(self._last[key] for key in keys if key in self._last), *parsed]

    def boxes(self) -> list[BoxChange]:
        """A change that a watcher saw is in the next commit of the list."""
        commits = [version.commit for version in self._history.committed(self._history.location.ticks)]

        def committed(box: BoxChange) -> BoxChange:
            seen = box.time.replace(microsecond=0) - _WATCHER_LAG
            return box._replace(commit=next((commit.sha for commit in commits if commit.time >= seen), None))

        return [box if box.commit else committed(box) for box in self._boxes]


def _tick_event(version: KnownVersion, task: Task) -> Event:
    tick = Box.CHECKED if task.done else Box.UNCHECKED
    text, ref = f"{tick} {task.label}", Ref(task.ref.file, task.ref.line, task.ref.excerpt)
    return Event(version.time, version.basis, Kind.TASK, "", task.name, text, ref, text, label=tick)


def _agent_event(time: datetime, agent: Agent) -> Event:
    said = "at work" if agent.state is AgentState.WORKING else describe_agent(agent, time)
    text = f"{agent.title} is {said}"
    return Event(time, Basis.SEEN, Kind.AGENT, agent.role or "", "", text, body=text, agent_state=agent.state)
