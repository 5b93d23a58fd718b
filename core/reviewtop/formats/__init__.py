"""The only place that names a harness's files. To add a format, see `runs/format.py`."""

from typing import Any

from reviewtop.formats.plans.kiro import Kiro
from reviewtop.formats.plans.openspec import OpenSpec
from reviewtop.formats.plans.spec_kit import SpecKit
from reviewtop.formats.ralph.format import Ralph
from reviewtop.formats.ralph_loop.format import RalphLoop
from reviewtop.formats.superpowers.format import Superpowers
from reviewtop.runs.format import Format

# A folder that several of them find belongs to the first.
FORMATS: list[Format[Any]] = [Superpowers(), OpenSpec(), Kiro(), SpecKit(), Ralph(), RalphLoop()]


def harness_names() -> list[str]:
    return [name for format in FORMATS for name in format.harnesses]
