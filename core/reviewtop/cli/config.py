"""Reads config.toml."""

import os
import tomllib
from pathlib import Path

import msgspec
import platformdirs
from msgspec.structs import replace

from reviewtop.formats import harness_names
from reviewtop.io.files import Unreadable, decode, is_path, read_bytes
from reviewtop.model.addresses import address_of, is_host_name
from reviewtop.model.errors import UsageError
from reviewtop.model.settings import HostSettings, Settings
from reviewtop.model.text import one_line

_TAKES = {
    "paths": 'a list of folders, such as ["~/code/shop"]',
    "stale_minutes": "a whole number from 1 to 100000",
    "dormant_days": "a whole number from 1 to 10000",
    "on_change": "a shell command in quotes",
    "desktop": "true or false",
    "harness": f"one of {', '.join(harness_names())}",
    "agent_dirs": 'a list of folders, such as ["~/.claude"], or []',
    "hosts": 'a table for each host, such as [hosts.box], with program = "PATH" or command = ["WORD", ...]',
    "keys": 'a table of keys by name, such as { audit = "M" }',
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
    for name, table in written.get("hosts", {}).items():
        _check_host(name, table, settings.hosts[name])

    def located(paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(file.parent / os.path.expanduser(path)) for path in paths)

    agent_dirs = settings.agent_dirs and located(settings.agent_dirs)
    paths = tuple(path if address_of(path, file.parent) else located((path,))[0] for path in settings.paths)
    return replace(settings, paths=paths, agent_dirs=agent_dirs)


def _check_host(name: str, table: dict[str, object], host: HostSettings) -> None:
    if not is_host_name(name):
        raise bad_setting(
            f"hosts.{name}", "is no name for a host: start it with a letter or a digit, and use no spaces"
        )
    for key, value in table.items():
        if key not in HostSettings.__struct_fields__:
            hint = f'; write a name with dots as [hosts."{name}.{key}"]' if isinstance(value, dict) else ""
            raise bad_setting(f"hosts.{name}.{key}", f"is not a setting; choose from program, command{hint}")
    words = (host.program, *host.command)
    if not all(words[:2]) or host.program.startswith("-") or any("\0" in word for word in words):
        raise bad_setting(f"hosts.{name}", f"has a bad value: hosts takes {_TAKES['hosts']}")


def bad_setting(key: str, problem: str) -> UsageError:
    return UsageError(one_line(f"{config_file()}: {key} {problem}.", 600))
