"""The roles of a run's files."""

LEDGER, PLAN = "progress.md", "plan"
