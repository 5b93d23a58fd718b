"""Every key, once. The bindings, the footer, the help and the command palette are all made from this."""

from functools import partial
from typing import Literal, NamedTuple

from textual.binding import Binding, BindingType
from textual.keys import REPLACED_KEYS, key_to_character

Scope = Literal["run", "main", "replay", "list", "reader", "pager", "form"]

SCOPE_TITLES: dict[Scope, str] = {
    "run": "On the dashboard, and in any view",
    "main": "On the dashboard",
    "replay": "In replay",
    "list": "In any list or text",
    "reader": "In why, the audit and other views",
    "pager": "In the digest",
    "form": "In the signal form",
}


class Key(NamedTuple):
    scope: Scope
    keys: str
    action: str
    label: str
    help: str
    rank: int = 0  # in the footer, lower ranks are the last to be dropped; 0 is never shown
    writes: bool = False

    @property
    def id(self) -> str:
        return f"{self.scope}.{self.action.removeprefix('app.')}"

    @property
    def name(self) -> str:
        """What the settings call it; empty if it cannot be changed."""
        if self.scope == "form" or self.keys.partition(",")[0] in _FIXED:
            return ""
        return _NAMES.get(self.action) or self.action.replace("(", "_").rstrip(")")

    @property
    def shown(self) -> str:
        return spelled(self.keys.partition(",")[0])

    @property
    def bound_to(self) -> str:
        """Every screen hands the keys that work anywhere to the same commands."""
        return f"command({self.action!r})" if self.scope == "run" else self.action


_FIXED = ("enter", "escape", "tab", "ctrl+p")  # forms and Textual itself depend on these
_NAMES = {"go_to_agent": "jump", "toggle_theme": "theme", "app.quit": "quit"} | {
    f"{action}({direction})": name
    for action, names in {
        "step": ("previous", "next"),
        "turn": ("previous", "next"),
        "jump": ("earlier", "later"),
        "move": ("up", "down"),
        "page": ("page_up", "page_down"),
        "edge": ("first", "last"),
        "scroll": ("scroll_up", "scroll_down"),
    }.items()
    for direction, name in zip((-1, 1), names, strict=True)
}
_SPELLINGS = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn", "space": "space"}
_SPELLINGS |= {"left": "←", "right": "→", "up": "↑", "down": "↓", "enter": "enter", "tab": "tab"}


def spelled(key: str) -> str:
    if key.startswith("ctrl+"):
        return f"^{spelled(key.removeprefix('ctrl+'))}"
    return (
        _SPELLINGS.get(key)
        or (key if len(key) == 1 else key_to_character(REPLACED_KEYS.get(key, key)))
        or key
    )


_run, _main, _replay = partial(Key, "run"), partial(Key, "main"), partial(Key, "replay")
_list, _reader = partial(Key, "list"), partial(Key, "reader")
_PANELS = ("Runs", "Spec or request", "Executor or daemon", "Rounds or pace", "Reviews or tasks", "Timeline")

KEYS = (
    _run("w", "why", "Why", "Explain the verdict, or the selected cycle, with its evidence", 1),
    _run("m", "audit", "Audit", "Can I merge this? Every task's evidence, doubts first", 2),
    _run("v", "dispute", "Dispute", "View the dispute on the selected task, or else the verdict's", 2),
    _run("r", "digest", "Digest", "What happened since you last looked, or in the last hours", 2),
    _run("s", "signal", "Signal", "Hold the run, release it, or say something to its agents", 3, True),
    _run("o", "reopen", "Reopen", "Send the selected task back, with your reason", 4, True),
    _run("J", "go_to_agent", "Jump", "Jump to the agent's tmux pane; nothing is typed there", 3),
    _run("a", "acknowledge", "Ack", "Acknowledge the run until it changes, or accept it as it is", 5),
    _run("b", "bootstrap", "Bootstrap", "Brief a reviewer, and rewind its place in the chat", 7),
    _run("g", "gate", "Gate", "Ask the heartbeat gate what a review cycle now would come to", 7),
    _run("G", "apply_gate", "Apply gate", "Apply the gate as a real cycle, after confirmation", 9, True),
    _run("d", "decisions", "Decisions", "List past decisions, deferrals among them", 8),
    _run("p", "problems", "Problems", "List findings, with their evidence and fixes", 6),
    _run("T", "toggle_theme", "Theme", "Switch between light and dark; the choice is remembered"),
    _main("t", "replay", "Replay", "Rewind the run, or return to live", 5),
    _main("slash", "filter", "Filter", "Filter the runs, or search the timeline when it has the focus", 6),
    _main("f", "fold", "Fold", "Show or fold away the finished and dormant runs", 10),
    _main("e", "edit", "Edit", "Open the evidence in $EDITOR, at its line", 10),
    _main("z", "zoom", "Zoom", "Give the focused panel the whole screen", 8),
    *(
        _main(str(n), f"panel({n})", name, f"Go to panel {n}: {name.lower()}")
        for n, name in enumerate(_PANELS, 1)
    ),
    _main("enter", "open", "Open", "Open what is selected: a task's dispute, a commit's patch, a message"),
    _main("escape", "back", "Back", "Leave the filter, the zoom or replay"),
    _main("ctrl+p", "app.command_palette", "Commands", "Search the commands and themes"),
    _run("question_mark", "help", "Help", "List every key, and explain the words", 1),
    _main("q,ctrl+c", "app.quit", "Quit", "Quit; the agents are not affected", 1),
    _replay("left", "step(-1)", "Previous", "Step back one event", 1),
    _replay("right", "step(1)", "Next", "Step forward one event", 1),
    _replay(
        "left_square_bracket", "jump(-1)", "Earlier", "Go to the previous deferral, round or escalation", 2
    ),
    _replay("right_square_bracket", "jump(1)", "Later", "Go to the next deferral, round or escalation", 2),
    _list("up,k", "move(-1)", "Up", "Move up"),
    _list("down,j", "move(1)", "Down", "Move down"),
    _list("pageup", "page(-1)", "Page up", "Move up a page"),
    _list("pagedown", "page(1)", "Page down", "Move down a page"),
    _list("home", "edge(-1)", "First", "Go to the top"),
    _list("end", "edge(1)", "Last", "Go to the end; the timeline then follows new entries"),
    Key("pager", "left", "turn(-1)", "Previous", "Show a shorter period", 1),
    Key("pager", "right", "turn(1)", "Next", "Show a longer period", 1),
    Key("form", "up", "choose(-1)", "Up", "Choose the action above", 2),
    Key("form", "down", "choose(1)", "Down", "Choose the action below", 2),
    _reader("enter", "confirm", "Open", "Go ahead with what is shown, or open the selection", 1),
    _reader("slash", "filter", "Filter", "Show only the rows with these words", 4),
    _reader("y", "copy", "Copy", "Copy the text to the clipboard", 4),
    _reader("e", "edit", "Edit", "Open the evidence in $EDITOR, at its line", 7),
    _reader("t", "replay", "Replay", "Replay the run from the selected moment", 7),
    _reader("c", "compare", "Compare", "Compare a hop with the one before", 2),
    _reader("space,ctrl+d", "scroll(1)", "Scroll", "Scroll the preview down", 5),
    _reader("ctrl+u", "scroll(-1)", "Scroll up", "Scroll the preview up"),
    _reader("tab", "app.focus_next", "Switch", "Move between the list and its preview"),
    _reader("z", "zoom", "Zoom", "Give the preview the whole screen", 8),
    _reader("escape,q", "back", "Back", "Close, changing nothing", 1),
)


def in_scope(*scopes: Scope) -> list[Key]:
    return [key for key in KEYS if key.scope in scopes]


def bindings(*scopes: Scope) -> list[BindingType]:
    return [
        Binding(key.keys, key.bound_to, key.label, tooltip=key.help, id=key.id) for key in in_scope(*scopes)
    ]
