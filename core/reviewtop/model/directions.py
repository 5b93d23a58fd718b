"""How advice tells a person to do a thing."""

import shlex

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.text import one_line


class Directions(Struct, frozen=True):
    """By its key in the dashboard; elsewhere, by a command that works as it is printed."""

    by_keys: bool = False
    target: tuple[str, ...] = ()  # the PATH and --run without which a command would mean another run

    def for_run(self, name: str) -> "Directions":
        return replace(self, target=(*self.target, "--run", one_line(name)))

    def to(self, key: str, command: str, *options: str) -> str:
        if self.by_keys:
            return f"press {key}"
        return f"`{shlex.join(('reviewtop', command, *self.target, *options))}`"

    def aside(self, key: str) -> str:
        """For what only the dashboard does."""
        return f" (press {key})" if self.by_keys else ""

    def to_say(self) -> str:
        return self.to("s", "say", "--reason", "TEXT")

    def to_hold(self) -> str:
        return self.to("s", "hold", "--reason", "TEXT")

    def to_release(self, task: str = "") -> str:
        return self.to("s", "release", *(("--task", task) if task else ()))
