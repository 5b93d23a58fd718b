"""The thresholds that the rules apply, and what a user may set."""

from datetime import timedelta
from typing import Annotated

import msgspec
from msgspec import Struct

QUIET_AFTER = timedelta(minutes=10)
NO_PROGRESS_AFTER = timedelta(minutes=30)
# Warning signs in a run that nothing has touched for this long are no longer a risk.
AT_REST_AFTER = timedelta(days=1)


class HostSettings(Struct, frozen=True):
    """The keys of one [hosts.NAME]."""

    program: str = "reviewtop"
    command: tuple[str, ...] = ()  # in place of ssh


class Settings(Struct, frozen=True):
    """The keys of config.toml."""

    paths: tuple[str, ...] = ()
    stale_minutes: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 10
    dormant_days: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 14
    on_change: str = ""
    desktop: bool = False
    harness: str | None = None
    agent_dirs: tuple[str, ...] | None = None  # None: where Claude Code and Codex keep their records
    hosts: dict[str, HostSettings] = {}
    keys: dict[str, str | list[str]] = {}  # the dashboard's, by name

    @property
    def stale_after(self) -> timedelta:
        return timedelta(minutes=self.stale_minutes)

    @property
    def dormant_after(self) -> timedelta:
        return timedelta(days=self.dormant_days)


DEFAULTS = Settings()
