"""The agents' own records and processes. Nothing here knows of specs or chains."""
