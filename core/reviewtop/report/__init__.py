"""A digest of what happened in several runs, as values, as text and as Markdown."""
