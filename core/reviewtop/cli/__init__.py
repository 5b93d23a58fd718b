"""The command line. Nothing else in the core imports it."""
