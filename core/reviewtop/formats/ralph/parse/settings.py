"""Parses a plugin's settings: YAML front matter in a Markdown file."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import is_path
from reviewtop.io.lines import excerpt, split_lines
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, Severity

_KEY = re.compile(r"^(?=[\w-]+ *:)", re.MULTILINE)
_LONGEST = 20_000


class PluginSettings(Struct, frozen=True):
    enabled: bool = True  # as the hooks read it
    specs_dirs: tuple[str, ...] = ()
    problems: tuple[Finding, ...] = ()
    hook_dirs: tuple[str, ...] = ()  # the hooks read specs_dirs only as a list on one line


@lru_cache(maxsize=256)  # every sweep finds them unchanged
def parse_plugin_settings(text: str, file: str) -> PluginSettings:
    literal = _as_the_hooks_read_it(text[:_LONGEST])
    text = "\n".join(split_lines(text[:_LONGEST])).expandtabs(2)
    if not text.lstrip().startswith("---"):
        return literal
    opening, _, rest = text.partition("---")
    values: dict[str, object] = {}
    problems = []
    line = opening.count("\n") + 1
    # Key by key, since the plugins' own readers are not put off by a slip under some other key.
    for block in _KEY.split(rest.partition("\n---")[0]):
        name = block.partition(":")[0].strip().lower()
        if name in ("enabled", "specs_dirs"):
            try:
                values[name] = _value(block)
            except ValueError as error:
                ref = Ref(file, line, excerpt(block.partition("\n")[0]))
                message = f"{name} at {ref.label} is ignored: {error}."
                problems.append(Finding("bad_settings", Severity.ERROR, message, "Repair its YAML.", ref))
        line += block.count("\n")
    written = values.get("specs_dirs", [])
    folders = written if isinstance(written, list) else str(written).split(",")
    return replace(
        literal,
        specs_dirs=tuple(name.strip() for name in folders if is_path(name.strip())),
        problems=tuple(problems),
    )


def _as_the_hooks_read_it(text: str) -> PluginSettings:
    """To their sed and grep, a file with CRLF has no front matter, and a comment is part of a value."""
    inside, values = False, {}
    for line in text.split("\n"):
        inside ^= line == "---"
        if inside and line.startswith(("enabled:", "specs_dirs:")):
            name, _, value = line.partition(":")
            values[name] = re.sub(r"[\[\]\"'\0]", "", value).strip()
    folders = (name.strip() for name in values.get("specs_dirs", "").split(","))
    return PluginSettings(
        values.get("enabled", "").lower() != "false", hook_dirs=tuple(filter(None, folders))
    )


def _value(block: str) -> object:
    """Text, or a list of it. Raises ValueError."""
    import yaml  # slow to import, and many projects have no settings

    try:
        # BaseLoader builds no objects, and leaves a folder called 2026 or no as text.
        document = yaml.load(block.replace(":", ": ", 1), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(one_line(getattr(error, "problem", None) or "it is not YAML")) from error
    value = next(iter(document.values()))
    if not all(isinstance(item, str) for item in (value if isinstance(value, list) else [value])):
        raise ValueError("it must be text, or a list of text")
    return value
