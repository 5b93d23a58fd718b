"""Tests a run's ticks against its task list's history and its commits. Start at examiner.py."""
