"""A plan's tasks are one line each, and are often renumbered."""

import pytest

from tests.project import Project, codes

TASKS = "openspec/changes/map/tasks.md"
TESTS = "Add tests for the tile cache"
EDITS = {
    "pushed along": (f"1.1 {TESTS}", f"1.1 Show a scale bar\n- [x] 1.2 {TESTS} and the scale", []),
    "replaced": (f"1.1 {TESTS}", "1.1 Show a scale bar", ["criteria_changed"]),
    "a document in passing": (*["1.1 Implement a hint for notes.md"] * 2, []),
    "one in brackets": (*["1.1 Add a cleaner (notes.md stays)"] * 2, []),
    "a document to change": (*["1.1 Update notes.md"] * 2, ["no_change"]),
}


@pytest.mark.parametrize(("asked", "ticked", "doubts"), EDITS.values(), ids=EDITS)
def test_only_what_asks_less_or_was_not_done_is_in_doubt(tmp_path, asked, ticked, doubts):
    project = Project(tmp_path, {"notes.md": "Notes.\n"})
    project.commit(-3000, "Begin")
    project.write(0, TASKS, f"- [ ] {asked}\n- [ ] 2.1 Write map.py\n")
    project.commit(0, "Propose the map")
    project.write(5, TASKS, f"- [x] {ticked}\n- [x] 2.1 Write map.py\n")
    project.write(5, "map.py", "SCALE = 1\n")
    project.commit(5, "Draw the map")
    assert codes(project.run(6)) == doubts
