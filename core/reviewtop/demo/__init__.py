"""A scripted project, written as real files."""
