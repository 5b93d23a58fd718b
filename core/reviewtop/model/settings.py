"""The thresholds that the rules apply."""

from datetime import timedelta

from msgspec import Struct

ROUND_LIMIT = 3
REVIEW_PERIOD = timedelta(minutes=3)
QUIET_AFTER = timedelta(minutes=10)
NO_PROGRESS_AFTER = timedelta(minutes=30)
DORMANT_AFTER = timedelta(days=1)


class Policy(Struct, frozen=True):
    """What a user may have changed in the harness."""

    stale_minutes: int = 10

    @property
    def stale_after(self) -> timedelta:
        return timedelta(minutes=self.stale_minutes)
