"""Draws the README's pictures from the demo, stopped at fixed moments. Run it with `make screenshots`."""

import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
for name in ("NO_COLOR", "TEXTUAL_THEME"):
    os.environ.pop(name, None)
os.environ["TZ"] = "UTC"
time.tzset()

from tests.stage import demo_app, play, steady_pid  # noqa: E402

# name: (the demo's minute, terminal size, keys)
PICTURES = {
    "dashboard": (24, (120, 36), []),
    "common": (24, (120, 36), ["home"]),
    "dispute": (31, (120, 36), ["v"]),
    "patch": (31, (100, 30), ["v", "down", "down", "down", "enter"]),
    "digest": (50, (100, 40), ["r"]),
    "deferred": (13, (120, 36), ["T"]),
    "why": (24, (120, 36), ["w"]),
    "audit": (66, (120, 36), ["slash", *"search", "enter", "m"]),
    "chain": (34, (120, 36), ["home", "down", "down"]),
    "replay": (31, (120, 36), ["left_square_bracket"] * 5),
    "small": (24, (80, 24), []),
}


async def draw(name: str, folder: Path, pid: int) -> None:
    minute, size, keys = PICTURES[name]
    app = demo_app(folder, minute, pid)
    async with app.run_test(size=size) as pilot:
        await play(pilot, *keys)
        (Path(__file__).parent / f"{name}.svg").write_text(app.export_screenshot(), encoding="utf-8")


if __name__ == "__main__":
    for picture in PICTURES:
        with tempfile.TemporaryDirectory() as scratch, steady_pid() as pid:
            for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "REVIEWTOP_CONFIG_DIR", "REVIEWTOP_STATE_DIR"):
                os.environ[name] = os.path.join(scratch, name)
            asyncio.run(draw(picture, Path(scratch), pid))
