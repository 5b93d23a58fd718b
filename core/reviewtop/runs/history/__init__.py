"""What happened in a run: its timeline, figures, standstills and disputes."""
