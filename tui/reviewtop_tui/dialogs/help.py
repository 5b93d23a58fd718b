"""The list of keys."""

from reviewtop_tui import keys
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.widgets.style import ACCENT, Part, muted, stack, text


def help_sheet() -> Dialog:
    lines: list[Part] = []
    for scope, name in keys.SCOPE_TITLES.items():
        lines += [
            (name, "bold"),
            *(text((f"  {k.shown:<7}", f"bold {ACCENT}"), k.help) for k in keys.in_scope(scope)),
            "",
        ]
    return Sheet("Keys", stack((*lines, muted("A ~ marks what was inferred, derived or only claimed."))))
