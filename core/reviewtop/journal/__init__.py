"""reviewtop's own history: one SQLite file in the user's state folder."""
