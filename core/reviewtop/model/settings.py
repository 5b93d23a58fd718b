"""The thresholds that the rules apply, and what a user may set."""

from datetime import timedelta
from typing import Annotated

import msgspec
from msgspec import Struct

ROUND_LIMIT = 3
REVIEW_PERIOD = timedelta(minutes=3)
QUIET_AFTER = timedelta(minutes=10)
NO_PROGRESS_AFTER = timedelta(minutes=30)
DORMANT_AFTER = timedelta(days=1)


class Settings(Struct, frozen=True):
    """The keys of config.toml."""

    paths: tuple[str, ...] = ()
    stale_minutes: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 10
    on_change: str = ""
    desktop: bool = False

    @property
    def stale_after(self) -> timedelta:
        return timedelta(minutes=self.stale_minutes)
