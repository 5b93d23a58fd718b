"""The arguments and options that several commands take."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from itertools import pairwise, takewhile
from typing import Any

import click
from click.shell_completion import CompletionItem

from reviewtop import __version__
from reviewtop.cli.config import load_settings
from reviewtop.formats import harness_names
from reviewtop.journal.store import Journal
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.settings import Settings
from reviewtop.model.text import capitalised
from reviewtop.watch.workspace import Workspace


class Command(click.Command):
    """Takes -h and --version."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.context_settings["help_option_names"] = ["-h", "--help"]
        click.version_option(__version__, message="reviewtop %(version)s")(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click would take the --dry-run of `--reason --dry-run` for the reason, and then write.
        takes_value = {
            name for p in self.params if isinstance(p, click.Option) and not p.is_flag for name in p.opts
        }
        for name, value in pairwise(takewhile(lambda word: word != "--", args)):
            if (
                name in takes_value
                and value.startswith("--")
                and " " not in value
                and not ctx.resilient_parsing
            ):
                ctx.fail(f"Option '{name}' requires an argument.")
        return super().parse_args(ctx, args)


def command(name: str, summary: str) -> Callable[[Callable[..., int]], Command]:
    return click.command(name, Command, help=f"{capitalised(summary)}.", short_help=summary)


def flag(name: str, explanation: str, parameter: str | None = None) -> Callable[[Any], Any]:
    return click.option(name, *filter(None, [parameter]), is_flag=True, help=explanation)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda function: reduce(
        lambda decorated, decorator: decorator(decorated), reversed(decorators), function
    )


def complete_folder(
    ctx: click.Context, param: click.Parameter | None, incomplete: str
) -> list[CompletionItem]:
    return [CompletionItem(incomplete, type="dir")]


def _complete_run(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    # While an option still lacks its value, Click leaves the words before it unassigned.
    written = [*(ctx.params.get("paths") or ()), ctx.params.get("path"), *ctx.args]
    with suppress(ReviewtopError):
        folders = [
            word for word in written if isinstance(word, str) and os.path.isdir(os.path.expanduser(word))
        ]
        for usual in [()] if folders else [(), load_settings().paths]:
            if names := Workspace(folders, Settings(paths=usual), Journal()).names():
                return sorted(name for name in names if name.startswith(incomplete))
    return []


def run_option(explanation: str) -> Callable[[Any], Any]:
    return click.option("--run", metavar="NAME", shell_complete=_complete_run, help=explanation)


PATHS = click.argument("paths", nargs=-1, metavar="[PATH...]", shell_complete=complete_folder)
PATH = click.argument("path", required=False, shell_complete=complete_folder)
RUN = run_option("which run (default: the current spec, or the only run)")
JSON = flag("--json", "print JSON and nothing else", "as_json")
NOW = click.option(
    "--now",
    metavar="TIME",
    help="fix the clock, for example at 2026-01-31T09:00; local, unless it has a zone",
)
AT = click.option(
    "--at", metavar="TIME", help="replay: as things stood at TIME, or that long ago, such as 8h"
)
SINCE = click.option("--since", metavar="TIME", help="only from TIME on, or from that long ago, such as 8h")
JUDGING = together(
    click.option(
        "--stale-minutes",
        metavar="N",
        type=int,
        help="the heartbeat limit, if you changed the harness's (default: 10)",
    ),
    click.option(
        "--harness",
        type=click.Choice(harness_names()),
        help="which plugin runs the specs (default: inferred)",
    ),
)
READ_ONLY = flag("--read-only", "never write to a project")
DRY_RUN = flag("--dry-run", "show what would be written, and write nothing")
BEAT = flag("--beat", "send heartbeats for a RalphHarness executor while it is seen to be working")
ALERTS = together(
    click.option(
        "--on-change",
        metavar="COMMAND",
        help="run COMMAND at each alert, with the event as JSON on standard input",
    ),
    click.option(
        "--desktop/--without-desktop",
        default=None,
        help="also send desktop notifications (needs the desktop extra)",
    ),
)
ONE_RUN = together(PATH, RUN, JSON, NOW, JUDGING)
