"""Reads the specs on another core while this process is busy importing. Parsing is pure Python, so a
thread would only take turns with the imports."""

import os
import pickle
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from reviewtop.live.discovery import discover
from reviewtop.model.settings import Policy
from reviewtop.spec.rules.analysis import Analysis, analyse
from reviewtop.spec.sources.files import SpecReader

Readers = dict[Path, tuple[SpecReader, Analysis]]


def read_ahead(points: list[Path], policy: Policy) -> Callable[[], Readers]:
    """Call this before any thread or database is open. What it returns waits for the readers, and gives
    none if anything failed: they only spare the workspace a first reading that it can do itself."""
    reading, writing = os.pipe()
    try:
        child = os.fork()
    except OSError:
        os.close(reading)
        os.close(writing)
        return dict
    if child == 0:
        try:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.close(reading)
            readers: Readers = {}
            for folder in (folder for project in discover(points) for folder in project.specs):
                reader = SpecReader(folder)
                reader.refresh()
                readers[folder] = reader, analyse(reader.files, (), policy)
            with open(writing, "wb") as pipe:
                pipe.write(pickle.dumps(readers))
        finally:
            os._exit(0)
    os.close(writing)

    def collect() -> Readers:
        readers: Readers = {}
        with open(reading, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
            readers = pickle.load(pipe)
        os.waitpid(child, 0)
        return readers

    return collect
