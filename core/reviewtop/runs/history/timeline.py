"""Builds one run's timeline again and again, reading each past version of its files only once."""

from datetime import datetime

from reviewtop.formats.ralph.parse.files import CHAT, PROGRESS, REVIEWS, SIGNALS
from reviewtop.formats.ralph.story import (
    agent_event,
    chat_events,
    commit_events,
    note_events,
    review_events,
    signal_events,
    silences,
    with_cycles,
)
from reviewtop.journal import agent_states
from reviewtop.model.events import Event
from reviewtop.runs.case import SpecRun
from reviewtop.runs.history.first_seen import FirstSeen
from reviewtop.runs.history.overview import Tally
from reviewtop.runs.history.ticks import Ticks
from reviewtop.runs.sources.versions import FileHistory, OnProgress


class SpecTimeline:
    def __init__(self, history: FileHistory) -> None:
        self._history = history
        self._first_seen = {name: FirstSeen(history, name) for name in (SIGNALS, CHAT, REVIEWS, PROGRESS)}
        self._ticks = Ticks(history)
        self._chat: tuple[object, list[Event]] = None, []

    def read(self, progress: OnProgress) -> None:
        for first_seen in self._first_seen.values():
            first_seen.refresh(progress)
        self._ticks.refresh(progress)

    def streams(self, run: SpecRun, now: datetime, most_heartbeats: int | None) -> list[list[Event]]:
        """Each keeps its own order. `run` is live or replayed, and nothing after `now` is shown."""
        dated = self._first_seen
        commits = [commit for commit in reversed(self._history.git.log.commits) if commit.time <= now]
        return [
            dated[SIGNALS].date(signal_events(run, most_heartbeats), now),
            self._chat_events(run, now),
            list(with_cycles(dated[REVIEWS].date(review_events(run), now), run)),
            *(dated[PROGRESS].date(notes, now) for notes in note_events(run)),
            [event for event in self._ticks.events if event.time and event.time <= now],
            commit_events(run, commits, self._history.own_commits()),
            list(silences(run, now)),
            [agent_event(*change) for change in agent_states.changes(self._history.journal, run.id, now)],
        ]

    def _chat_events(self, run: SpecRun, now: datetime) -> list[Event]:
        """The longest stream, which most changes leave as it was."""
        inputs = (
            run.files.chat,
            run.files.tasks,
            self._first_seen[CHAT].revision,
            now.timestamp() // 60 if run.past_contents is None else now,
        )
        if inputs != self._chat[0]:
            self._chat = inputs, self._first_seen[CHAT].date(chat_events(run), now)
        return self._chat[1]

    def tallies(self, now: datetime) -> list[Tally]:
        return [tally for tally in self._ticks.tallies if tally.time <= now]
