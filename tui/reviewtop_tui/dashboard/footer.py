"""The foot of the dashboard: the worst finding, and the keys that have something to do."""

from textual.app import ComposeResult
from textual.containers import Vertical

from reviewtop.model.verdict import Finding, ranked
from reviewtop_tui.dashboard.availability import Situation, offered
from reviewtop_tui.dashboard.bars import problem_line
from reviewtop_tui.keymap import Keymap
from reviewtop_tui.keys import Key
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.style import key_hints, named_keys


class BottomBar(Vertical):
    DEFAULT_CSS = """
    BottomBar {
        dock: bottom;
        height: auto;

        & > Lines { padding: 0 1; }
        & > #footer { height: 1; background: $panel; }
    }
    """

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(id="bottom")
        self._keymap, self._problems, self._keys = keymap, Lines(id="problems"), Lines(id="footer")
        self._drawn_from: object = None

    def compose(self) -> ComposeResult:
        yield self._problems
        yield self._keys

    def draw(self, now: Situation, problems: tuple[Finding, ...], width: int) -> None:
        if (now, problems, width) != self._drawn_from:
            self._drawn_from = now, problems, width
            findings, key = (
                ranked((*problems, *(now.run.findings if now.run else ()))),
                self._keymap.shown("problems"),
            )
            self._problems.show(*([problem_line(findings, key, width)] if findings else []))
            self._keys.show(key_hints(self._listed(now), width))

    def _listed(self, now: Situation) -> list[Key]:
        keys = offered(self._keymap, now)
        if now.replaying:
            back = [key._replace(label="Live", rank=1) for key in keys if key.action == "back"]
            rest = [key for key in keys if key.scope == "run" or key.action == "app.quit"]
            return [*self._keymap.in_scope("replay"), *back, *rest]
        # What the next step names is never the one to be left out.
        named = named_keys(now.run.verdict.advice if now.run else "")
        return [key._replace(rank=1) if key.shown in named else key for key in keys if key.scope != "replay"]
