"""Keeps a toast that is about to run out from freezing the app.

Each screen that opens makes the toasts anew: Textual checks that one has not expired, and a moment later
gives its timer the time that is left. On a negative delay that timer spins for ever, without yielding.
"""

from textual.notifications import Notification

_LEAST_SECONDS = 0.25


class SafeNotification(Notification):
    @property
    def time_left(self) -> float:
        return max(super().time_left, _LEAST_SECONDS)

    @property
    def has_expired(self) -> bool:
        return super().time_left <= 0
