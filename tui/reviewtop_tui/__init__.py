"""The reviewtop dashboard."""
