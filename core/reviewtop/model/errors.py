"""Failures that reach the user as one plain sentence and an exit status."""


class ReviewtopError(Exception):
    exit_status = 2


class UsageError(ReviewtopError):
    """A bad argument, path or run name."""


class WriteError(ReviewtopError):
    """A write was refused or failed, and the files are as they were."""

    exit_status = 3
