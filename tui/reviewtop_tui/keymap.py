"""The keys as the settings have them: the table, with the person's own in the place of some."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import combinations

from textual.keys import KEY_NAME_REPLACEMENTS

from reviewtop.cli.config import bad_setting
from reviewtop.model.text import nearest, one_line, some
from reviewtop_tui.keys import KEYS, Key, Scope, spelled

_NAMED = re.compile(
    r"(?:ctrl|alt)\+[a-z]|f(?:[1-9]|1[0-2])|up|down|left|right|home|end|pageup|pagedown|space|backspace|delete"
)
_TAKEN_BY_THE_TERMINAL = ("ctrl+c", "ctrl+h", "ctrl+i", "ctrl+m", "ctrl+q")
# The scopes that are in force together.
_SCREENS: tuple[tuple[Scope, ...], ...] = (
    ("run", "main", "replay", "list"),
    ("run", "reader", "pager", "list"),
)


class Keymap:
    def __init__(self, chosen: Mapping[str, str | Sequence[str]]) -> None:
        """Raises `UsageError` for a name or a key that is none, and for a key with two jobs."""
        names = list(dict.fromkeys(key.name for key in KEYS if key.name))
        for name in chosen.keys() - set(names):
            like = nearest(name, names) or names
            raise bad_setting(f"keys.{name}", f"names no key; choose from {some(like, len(like))}")
        keys = {name: _keys(name, written) for name, written in chosen.items()}
        keys |= {"quit": f"{keys['quit']},ctrl+c"} if "quit" in keys else {}
        self.keys = [key._replace(keys=keys.get(key.name, key.keys)) for key in KEYS]
        self.by_id = {key.id: key.keys for key in self.keys if key.name in keys}
        for screen in _SCREENS if chosen else ():
            for one, other in combinations(self.in_scope(*screen), 2):
                if shared := set(one.keys.split(",")) & set(other.keys.split(",")):
                    mine, theirs = (one, other) if one.name in keys else (other, one)
                    remedy = f"; give {theirs.name} another key too" if theirs.name else ""
                    taken = (
                        f"takes {spelled(shared.pop())}, which is also {theirs.name or theirs.label.lower()}"
                    )
                    raise bad_setting(f"keys.{mine.name}", taken + remedy)

    def in_scope(self, *scopes: Scope) -> list[Key]:
        return [key for key in self.keys if key.scope in scopes]

    def shown(self, name: str) -> str:
        return next(key.shown for key in self.keys if key.name == name)

    def actions(self, shown: Sequence[str]) -> list[str]:
        """Those that work anywhere, of the keys that are shown thus."""
        return [key.action for key in self.in_scope("run") if key.shown in shown]

    @property
    def remapped(self) -> tuple[tuple[str, str], ...]:
        """So that advice names the keys that work."""
        pairs = zip(KEYS, self.keys, strict=True)
        return tuple(
            (a.shown, b.shown) for a, b in pairs if a.shown != b.shown and a.scope in ("run", "main")
        )


def _keys(name: str, written: str | Sequence[str]) -> str:
    keys = [written] if isinstance(written, str) else written
    for key in keys or [""]:
        is_character = len(key) == 1 and "!" <= key <= "~"
        if not (is_character or _NAMED.fullmatch(key)) or key in _TAKEN_BY_THE_TERMINAL:
            takes = 'a character, or a key such as "ctrl+a", "f5" or "home", or a list of them'
            raise bad_setting(f"keys.{name}", f'cannot be "{one_line(key, 20)}": it takes {takes}')
    return ",".join(map(_as_textual_has_it, keys))


def _as_textual_has_it(key: str) -> str:
    if len(key) > 1 or key.isalnum():
        return key
    name = unicodedata.name(key).lower().replace("-", "_").replace(" ", "_")
    return KEY_NAME_REPLACEMENTS.get(name, name)
