"""The views that open over the dashboard."""
