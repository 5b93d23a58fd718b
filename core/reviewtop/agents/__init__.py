"""The agents' own records and processes. It is given its clues, and names no plugin."""
