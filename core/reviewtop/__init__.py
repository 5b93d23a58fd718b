"""reviewtop's core: reads agent runs from their files and says where they stand."""

__version__ = "0.1.0"
