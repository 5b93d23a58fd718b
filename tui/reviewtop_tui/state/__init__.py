"""What the dashboard holds between frames."""
