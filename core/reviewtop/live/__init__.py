"""Decides when to read and judge again: the workspace, the monitor, alerts and replay."""
