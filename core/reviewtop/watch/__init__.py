"""Follows a workspace as it changes: new snapshots, the journal's record of them, and alerts."""
