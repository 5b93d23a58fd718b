"""Reads what the plugins keep beside the specs: settings and pointers as each stop hook would, and epics."""

import os
from pathlib import Path

from msgspec import Struct

from reviewtop.formats.ralph.parse.harnesses import HARNESSES, SPECKIT, Harness
from reviewtop.formats.ralph.parse.settings import PluginSettings, parse_plugin_settings
from reviewtop.io.files import read_optional
from reviewtop.io.jsonl import BadJson, decode_object
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref
from reviewtop.runs.evidence import Placement

SETTINGS_FILES = tuple(name for harness in HARNESSES.values() for name in harness.settings_files)
_CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")


class Hook(Struct, frozen=True):
    """What one harness's stop hook finds in a project."""

    harness: Harness
    enabled: bool
    spec: Path | None  # where its pointer leads
    installed_by: Ref | None  # the settings that show it to be in use


class SpecPlacement(Placement, frozen=True):
    hooks: tuple[Hook, ...] = ()


def hooks_of(place: Placement) -> tuple[Hook, ...]:
    return place.hooks if isinstance(place, SpecPlacement) else ()


def read_settings(project: Path) -> dict[str, PluginSettings]:
    """Of the files that are there, by their name in the project."""
    texts = {name: read_optional(project / name) for name in SETTINGS_FILES}
    return {name: parse_plugin_settings(text, str(project / name)) for name, text in texts.items() if text}


def read_hooks(project: Path, settings: dict[str, PluginSettings]) -> tuple[Hook, ...]:
    enabled_in, hooks = _enabled_plugins(project), []
    for harness in HARNESSES.values():
        file = next((name for name in harness.settings_files if name in settings), None)
        its_settings = settings[file] if file else PluginSettings()
        installs = [file, *(enabled_in.get(plugin) for plugin in harness.plugins)]
        installed_by = next((Ref(str(project / name)) for name in installs if name), None)
        hooks.append(
            Hook(harness, its_settings.enabled, _follow(project, harness, its_settings), installed_by)
        )
    return tuple(hooks)


def _follow(project: Path, harness: Harness, settings: PluginSettings) -> Path | None:
    root, pointer = project / harness.specs_folder, project / harness.pointer
    if harness.movable_specs:
        root = next((project / name for name in settings.hook_dirs if os.path.isdir(project / name)), root)
        pointer = root / pointer.name
    name = "".join(read_optional(pointer).split())
    if not name or "\0" in name:
        return None
    # The hooks put the project in front of an absolute path too.
    folder = (
        f"{project}/{name}" if name.startswith(("./", "/")) and harness is not SPECKIT else f"{root}/{name}"
    )
    return Path(os.path.realpath(os.path.dirname(folder.rstrip("/")))) / os.path.basename(folder.rstrip("/"))


def _enabled_plugins(project: Path) -> dict[str, str]:
    """The settings file that turns each one on."""
    enabled = {}
    for name in _CLAUDE_SETTINGS:
        try:
            plugins = decode_object(read_optional(project / name) or "{}").get("enabledPlugins")
        except BadJson:
            continue
        for plugin, is_on in plugins.items() if isinstance(plugins, dict) else ():
            enabled[plugin.partition("@")[0]] = name if is_on else ""
    return enabled


EPIC_STATE = ".epic-state.json"


class EpicSpec(Struct, frozen=True):
    dependencies: tuple[str, ...]
    said_done: bool  # statuses go stale, so this counts only for a spec with no folder


class Epic(Struct, frozen=True):
    name: str
    specs: dict[str, EpicSpec]


def parse_epic(name: str, text: str) -> Epic:
    """Raises `BadJson`."""
    listed = decode_object(text).get("specs")
    specs = {}
    for spec in listed if isinstance(listed, list) else ():
        if isinstance(spec, dict) and isinstance(spec.get("name"), str):
            needs = spec.get("dependencies")
            specs[one_line(spec["name"])] = EpicSpec(
                tuple(one_line(str(need)) for need in needs) if isinstance(needs, list) else (),
                str(spec.get("status")).lower().startswith(("complete", "done", "cancel")),
            )
    return Epic(one_line(name), specs)
