"""Files, JSON, git and background work, each written once."""
