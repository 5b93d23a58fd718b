"""Reads CCB's state, now or as of a past moment."""
