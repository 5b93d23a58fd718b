"""The real programs' records in whole scenes, staged over live processes by the samples' own tool."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.scenario import SAMPLES

CHECK = SAMPLES.parents[1] / "tools/check_scenes.py"
OTHER_LOOPS = ("sdd_", "ralph_loop_")
SCENES = [path for path in sorted(SAMPLES.parent.glob("scenes/*/")) if not path.name.startswith(OTHER_LOOPS)]


@pytest.mark.skipif(sys.platform != "linux", reason="the tool reads /proc")
@pytest.mark.parametrize("scene", SCENES, ids=lambda folder: folder.name)
def test_a_scene_gives_its_verdicts(scene):
    program = Path(sys.executable).with_name("reviewtop")
    checked = subprocess.run([sys.executable, CHECK, program, scene], capture_output=True, text=True)
    assert (checked.stderr, checked.returncode) == ("", 0)
