"""The numbered panels. Each is given a run, and draws it."""
