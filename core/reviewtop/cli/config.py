"""Reads config.toml."""

import os
import tomllib
from pathlib import Path

import msgspec
import platformdirs
from msgspec.structs import replace

from reviewtop.formats import harness_names
from reviewtop.io.files import Unreadable, decode, is_path, read_bytes
from reviewtop.model.errors import UsageError
from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line

_TAKES = {
    "paths": 'a list of folders, such as ["~/code/shop"]',
    "stale_minutes": "a whole number from 1 to 100000",
    "dormant_days": "a whole number from 1 to 10000",
    "on_change": "a shell command in quotes",
    "desktop": "true or false",
    "harness": f"one of {', '.join(harness_names())}",
    "agent_dirs": 'a list of folders, such as ["~/.claude"], or []',
}


def config_file() -> Path:
    folder = os.environ.get("REVIEWTOP_CONFIG_DIR") or platformdirs.user_config_path("reviewtop")
    return Path(folder).absolute() / "config.toml"


def load_settings() -> Settings:
    file = config_file()
    try:
        written = tomllib.loads(decode(read_bytes(file) or b""))
    except (Unreadable, tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(one_line(f"{file}: {str(error).rstrip('.')}.", 600)) from error
    for key, value in written.items():
        if key not in Settings.__struct_fields__:
            raise bad_setting(key, f"is not a setting; choose from {', '.join(Settings.__struct_fields__)}")
        try:
            msgspec.convert({key: value}, Settings)
        except msgspec.ValidationError as error:
            raise bad_setting(key, f"has a bad value: it takes {_TAKES[key]}") from error
    settings = msgspec.convert(written, Settings)
    if settings.harness not in (None, *harness_names()):
        raise bad_setting("harness", f"has a bad value: it takes {_TAKES['harness']}")
    for key, folders in (("paths", settings.paths), ("agent_dirs", settings.agent_dirs or ())):
        if not all(is_path(folder) for folder in folders if folder):
            raise bad_setting(key, f"has a bad value: it takes {_TAKES[key]}")

    def located(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(file.parent / os.path.expanduser(path)) for path in paths)

    agent_dirs = settings.agent_dirs and located(settings.agent_dirs)
    return replace(settings, paths=located(settings.paths), agent_dirs=agent_dirs)


def bad_setting(key: str, problem: str) -> UsageError:
    return UsageError(one_line(f"{config_file()}: {key} {problem}.", 600))
