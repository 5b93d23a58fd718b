"""The command line: which command the words mean, the dashboard's own options, and exit statuses."""

import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

import click
from click.shell_completion import CompletionItem

from reviewtop.cli.context import Context, Served, require_posix, served_by
from reviewtop.cli.options import (
    ALERTS,
    BEAT,
    JUDGING,
    NOW,
    PATHS,
    READ_ONLY,
    Command,
    command,
    complete_folder,
    run_option,
    together,
)
from reviewtop.cli.output import warn
from reviewtop.model.errors import ReviewtopError, UsageError
from reviewtop.model.text import one_line


class Screens(Protocol):
    """Passed in, since the core never imports the dashboard."""

    def live(self, context: Context, read_only: bool, beat: bool) -> int: ...

    def demo(self, read_only: bool) -> int: ...


@command("demo", "the dashboard on a scripted live run")
@READ_ONLY
@click.pass_obj
def demo(screens: Screens, read_only: bool) -> int:
    if not _on_a_terminal():
        raise UsageError("The demo needs a terminal.")
    require_posix("The demo")
    return screens.demo(read_only)


# Each command's module, which is imported only when it is needed.
COMMANDS = {
    "demo": "main",
    **dict.fromkeys(("status", "doctor"), "commands.status"),
    "why": "commands.why",
    "audit": "commands.audit",
    **dict.fromkeys(("gate", "bootstrap"), "commands.ralph"),
    **dict.fromkeys(("hold", "release", "say", "reopen", "ack"), "commands.actions"),
    "history": "commands.history",
    "report": "commands.report",
    **dict.fromkeys(("watch", "wait"), "commands.watch"),
    "test-alert": "commands.alert",
    "metrics": "commands.metrics",
    **dict.fromkeys(("chain request", "chain reply"), "commands.chain"),
}
_HELP = """A live dashboard for the loops and plans that coding agents work through.

A PATH is a project, a folder of them, a specs folder or one spec; HOST:PATH is one on another machine.
The default is the paths in config.toml (on Linux, in ~/.config/reviewtop), or else the project around
here."""


def _load(name: str) -> Command:
    return cast(
        "Command", getattr(import_module(f"reviewtop.cli.{COMMANDS[name]}"), re.split("[ -]", name)[-1])
    )


class _WithListing(Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from reviewtop.watch.discovery import looked_for

        with formatter.section("What it reads, and where in a project"):
            formatter.write_dl(looked_for())
        with formatter.section("Commands (reviewtop COMMAND --help)"):
            formatter.write_dl([(name, _load(name).short_help or "") for name in COMMANDS])


@click.command(cls=_WithListing, help=_HELP)
@together(
    PATHS, READ_ONLY, NOW, JUDGING, ALERTS, BEAT, run_option("open on this run (default: the most urgent)")
)
@click.pass_context
def dashboard(ctx: click.Context, /, read_only: bool, beat: bool, **options: Any) -> int:
    if beat and (read_only or options["now"]):
        ctx.fail(
            "--beat writes heartbeats at the real time, "
            f"so it cannot go with {'--read-only' if read_only else '--now'}"
        )
    for word in options["paths"]:
        # Any word passes for a PATH, so say what else one that names no folder may have been.
        if word == "chain" == options["paths"][0]:
            ctx.fail("chain takes request or reply")
        if word.isalpha() and not os.path.lexists(word):
            from difflib import get_close_matches

            guess = "".join(f"; try {guess}" for guess in get_close_matches(word, COMMANDS, n=1))
            ctx.fail(
                f"the command {word} must come first"
                if word in COMMANDS
                else f"{word} is no folder or command{guess}"
            )
    context = Context(served=served_by(ctx), **options)
    if not _on_a_terminal():
        from reviewtop.cli.commands.status import print_status

        return print_status(context)
    require_posix("The dashboard")
    screens: Screens = ctx.obj
    return screens.live(context, read_only, beat)


class _Completions(click.Group):
    """The commands as the tree that Click's shell completion walks."""

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return super().shell_complete(ctx, incomplete) or complete_folder(ctx, None, incomplete)


def main(argv: Sequence[str], screens: Screens | None = None, served: Served | None = None) -> int:
    if os.environ.get("_REVIEWTOP_COMPLETE"):
        chains = [_load(name) for name in COMMANDS if " " in name]
        commands = [_load(name) for name in COMMANDS if " " not in name]
        group = click.Group("chain", chains, short_help="check a review request or reply")
        _Completions(commands=[*commands, group], params=dashboard.params[1:]).main(prog_name="reviewtop")
    words = next((name.split() for name in COMMANDS if name.split() == list(argv[: len(name.split())])), [])
    chosen, program = _load(" ".join(words)) if words else dashboard, " ".join(("reviewtop", *words))
    try:
        if list(argv) == ["--serve"]:
            from reviewtop.cli.serving.serve import serve

            return serve(screens)
        with chosen.make_context(program, list(argv[len(words) :]), obj=screens) as ctx:
            ctx.meta["served"] = served
            exit_status: int = chosen.invoke(ctx)
        sys.stdout.flush()
        return exit_status
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.UsageError as error:
        warn([f"{one_line(error.format_message()).rstrip('.')} (see {program} --help)."])
        return error.exit_code
    except ReviewtopError as error:
        warn([str(error)])
        return error.exit_status
    except BrokenPipeError:
        # Or the interpreter complains as it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130


def _on_a_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
