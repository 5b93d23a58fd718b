"""Pure functions from evidence and a time to conclusions, with their reasoning."""
