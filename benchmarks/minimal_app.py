"""The floor: the least that a Textual app can be. With --tick, it repaints one line every second."""

import sys
import time

from textual.app import App, ComposeResult
from textual.widgets import Static


class Minimal(App[None]):
    def compose(self) -> ComposeResult:
        yield Static("minimal app")

    def on_mount(self) -> None:
        if "--tick" in sys.argv:
            self.set_interval(1, self.tick)

    def tick(self) -> None:
        self.query_one(Static).update(f"minimal app {time.strftime('%X')}", layout=False)


if __name__ == "__main__":
    Minimal().run()
