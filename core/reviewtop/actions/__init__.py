"""The only code that writes to a project. Each action is planned, shown, and only then applied."""
