"""Every key, once. The bindings, the footer, the help and the command palette are all made from this."""

from typing import Literal, NamedTuple

from textual.binding import Binding, BindingType

Scope = Literal["main", "replay", "list", "reader", "pager", "form"]

SCOPE_TITLES: dict[Scope, str] = {
    "main": "Dashboard",
    "replay": "In replay",
    "list": "In any list",
    "reader": "In why, decisions, problems and other views",
    "pager": "In a patch or the digest",
    "form": "In the signal form",
}


class Key(NamedTuple):
    scope: Scope
    keys: str
    shown: str
    action: str
    label: str
    help: str
    rank: int = 0  # in the footer, lower ranks are the last to be dropped; 0 is never shown
    writes: bool = False

    @property
    def id(self) -> str:
        return f"{self.scope}.{self.action.removeprefix('app.')}"


def _panel(number: int, name: str) -> Key:
    return Key("main", str(number), str(number), f"panel({number})", name, f"Go to the {name.lower()} panel")


KEYS = (
    Key("main", "w", "w", "why", "Why", "Explain the verdict, or the selected cycle, with its evidence", 1),
    Key(
        "main",
        "v",
        "v",
        "dispute",
        "Dispute",
        "View the dispute on the selected task, or else the verdict's",
        2,
    ),
    Key("main", "r", "r", "digest", "Digest", "What happened since you last looked, or in the last hours", 2),
    Key("main", "b", "b", "bootstrap", "Bootstrap", "Brief a reviewer, and rewind its place in the chat", 3),
    Key(
        "main",
        "g",
        "g",
        "gate",
        "Gate",
        "Ask the heartbeat gate what a review now would lead to; only journalled",
        3,
    ),
    Key(
        "main",
        "G",
        "G",
        "apply_gate",
        "Apply",
        "Apply the gate as a real cycle, after confirmation",
        8,
        writes=True,
    ),
    Key(
        "main",
        "s",
        "s",
        "signal",
        "Signal",
        "Hold the run, release it, or say something to its agents",
        3,
        writes=True,
    ),
    Key("main", "j", "j", "go_to_agent", "Jump", "Jump to the agent's tmux pane; nothing is typed there", 4),
    Key("main", "t", "t", "replay", "Replay", "Rewind the run, or return to live", 4),
    Key("main", "d", "d", "decisions", "Decisions", "List past decisions, deferrals among them", 6),
    Key("main", "p", "p", "problems", "Problems", "List findings, with their evidence and fixes", 5),
    Key(
        "main",
        "slash",
        "/",
        "filter",
        "Filter",
        "Filter the runs, or search the timeline when it has the focus",
        6,
    ),
    Key("main", "a", "a", "acknowledge", "Ack", "Acknowledge the run until something about it changes", 9),
    Key("main", "f", "f", "fold", "Fold", "Show or fold away the finished and dormant runs", 10),
    Key("main", "e", "e", "edit", "Edit", "Open the evidence in $EDITOR, at its line", 10),
    Key("main", "z", "z", "zoom", "Zoom", "Give the focused panel the whole screen", 7),
    *map(
        _panel,
        range(1, 7),
        (
            "Runs",
            "Spec or request",
            "Heartbeat or daemon",
            "Convergence or rework",
            "Review history",
            "Timeline",
        ),
    ),
    Key(
        "main",
        "enter",
        "enter",
        "open",
        "Open",
        "Open what is selected: a task's dispute, a commit's patch, a message",
    ),
    Key("main", "escape", "esc", "back", "Back", "Leave the filter, the zoom or replay"),
    Key("main", "T", "T", "toggle_theme", "Theme", "Switch between light and dark; the choice is remembered"),
    Key("main", "ctrl+p", "^p", "app.command_palette", "Commands", "Search the commands and themes"),
    Key("main", "question_mark", "?", "help", "Help", "List every key, and explain the words", 1),
    Key("main", "q,ctrl+c", "q", "app.quit", "Quit", "Quit; the agents are not affected", 1),
    Key("replay", "left", "←", "step(-1)", "Previous", "Step back one event", 1),
    Key("replay", "right", "→", "step(1)", "Next", "Step forward one event", 1),
    Key(
        "replay",
        "left_square_bracket",
        "[",
        "jump(-1)",
        "Earlier",
        "Jump to the previous deferral, round or escalation",
        2,
    ),
    Key(
        "replay",
        "right_square_bracket",
        "]",
        "jump(1)",
        "Later",
        "Jump to the next deferral, round or escalation",
        2,
    ),
    Key("list", "up,k", "↑ k", "move(-1)", "Up", "Move up"),
    Key("list", "down,j", "↓ j", "move(1)", "Down", "Move down; on the dashboard itself, j jumps"),
    Key("list", "pageup", "pgup", "page(-1)", "Page up", "Move up a page"),
    Key("list", "pagedown", "pgdn", "page(1)", "Page down", "Move down a page"),
    Key("list", "home", "home", "edge(-1)", "First", "Go to the first row"),
    Key("list", "end", "end", "edge(1)", "Last", "Go to the last row; the timeline then follows new entries"),
    Key("pager", "left", "←", "turn(-1)", "Previous", "Show the previous file, or a shorter period", 1),
    Key("pager", "right", "→", "turn(1)", "Next", "Show the next file, or a longer period", 1),
    Key(
        "reader", "enter", "enter", "confirm", "Open", "Go ahead with what is shown, or open the selection", 1
    ),
    Key("reader", "s", "s", "signal", "Say or release", "In a dispute: say something, hold or release", 1),
    Key("reader", "slash", "/", "filter", "Find", "In a list: show only the rows with these words", 1),
    Key("reader", "y", "y", "copy", "Copy", "Copy the text to the clipboard", 2),
    Key("reader", "e", "e", "edit", "Edit", "Open the evidence in $EDITOR, at its line", 2),
    Key("reader", "t", "t", "replay", "Replay from here", "Replay the run from the selected moment", 3),
    Key("reader", "c", "c", "compare", "Compare", "Compare a hop with the one before", 2),
    Key("reader", "tab", "tab", "app.focus_next", "Scroll", "Move between the list and its detail"),
    Key("reader", "escape,q", "esc", "back", "Back", "Close, changing nothing", 1),
    Key("form", "up", "↑", "choose(-1)", "Up", "Choose the action above", 2),
    Key("form", "down", "↓", "choose(1)", "Down", "Choose the action below", 2),
)


def in_scope(*scopes: Scope) -> list[Key]:
    return [key for key in KEYS if key.scope in scopes]


def bindings(*scopes: Scope) -> list[BindingType]:
    # The lists bind j as well, for the views that open over the dashboard.
    return [
        Binding(key.keys, key.action, key.label, tooltip=key.help, id=key.id, priority=key.keys == "j")
        for key in in_scope(*scopes)
    ]


def for_footer(replaying: bool) -> list[Key]:
    if not replaying:
        return in_scope("main")
    still_on = [
        key for key in in_scope("main") if key.action in ("why", "dispute", "decisions", "help", "app.quit")
    ]
    back = next(key for key in in_scope("main") if key.action == "back")
    return [*in_scope("replay"), back._replace(label="Live", rank=1), *still_on]
