"""A run's verdict and agents in one line, from a command or from a watcher that remembers its last look."""

from reviewtop.model.sleeps import Sleeps
from tests.scenario import at

WORKING, WAITING = "working recent_activity", "needs_you agent_waiting"
STOPPED, GONE = "needs_you agent_stopped", "needs_you agent_gone"


def line(summary):
    """Such as "needs_you agent_gone: executor gone exited, None working"; ~ marks a role that is a guess."""
    agents = (
        " ".join(filter(None, (f"{agent.role}{'~' * agent.role_guessed}", agent.state, agent.reason)))
        for agent in summary.agents
    )
    return f"{summary.conclusion.attention} {summary.conclusion.cause}: {', '.join(agents)}"


def minute_of(epoch_seconds):
    """For a story that has to fit a real process's start."""
    return (epoch_seconds - at(0).timestamp()) / 60


def seen(scenario, minute):
    return line(scenario.run(minute).summary)


class Watcher:
    def __init__(self, scenario):
        self._id, self.workspace = str(scenario.folder), scenario.workspace()

    def look(self, minute):
        return line(self.workspace.read_once(at(minute)).find(self._id))

    def glance(self, minute):
        """As between two sweeps, when no folder is listed."""
        self.workspace.specs.refresh_agents(at(minute), thorough=False, sleeps=Sleeps())
        return line(self.workspace.snapshot(at(minute)).find(self._id))
