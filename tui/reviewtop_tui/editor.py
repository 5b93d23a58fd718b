"""Opens evidence in the user's editor, at its line."""

import os
import shlex
import subprocess
from typing import Any

from textual.app import App, SuspendNotSupported

from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref

_GOTO_EDITORS = ("code", "codium", "cursor")
_COLON_EDITORS = ("subl", "zed", "hx")


def editor_command(editor: str, ref: Ref) -> list[str]:
    words, line = shlex.split(editor), ref.line or 1
    name = os.path.basename(words[0])
    if name in _GOTO_EDITORS:
        return [*words, "--goto", f"{ref.file}:{line}"]
    if name in _COLON_EDITORS:
        return [*words, f"{ref.file}:{line}"]
    return [*words, f"+{line}", ref.file]


def open_in_editor(app: App[Any], ref: Ref | None) -> None:
    editor = os.environ.get("EDITOR", "").strip() or os.environ.get("VISUAL", "").strip()
    if not ref or not os.path.isfile(ref.file):
        app.notify("There is no file behind this.")
    elif not editor:
        app.notify(f"Set $EDITOR to open {one_line(ref.file, 400)}:{ref.line or 1}", markup=False)
    elif problem := _run(app, editor, ref):
        app.notify(f"{one_line(editor)} could not be run: {problem}.", severity="error", markup=False)


def _run(app: App[Any], editor: str, ref: Ref) -> str | None:
    try:
        with app.suspend():
            # Caught in here, since Textual does not resume after an exception.
            try:
                subprocess.run(editor_command(editor, ref), check=False)
            except (OSError, ValueError) as error:
                return str(getattr(error, "strerror", None) or error)
    except SuspendNotSupported:
        return "this terminal cannot be handed over"
    return None
