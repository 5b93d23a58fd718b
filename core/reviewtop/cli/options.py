"""The arguments and options that several commands take, and how a slip in them is worded."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import click
from click.shell_completion import CompletionItem

from reviewtop import __version__
from reviewtop.cli.config import load_settings
from reviewtop.formats.ralph.parse.harnesses import HARNESSES
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.text import capitalised
from reviewtop.watch.discovery import discover, starting_points
from reviewtop.watch.workspace import run_names

Callback = Callable[[click.Context, click.Parameter, str | None], object]


# These never take an abbreviation away from an option that had it first.
_NEWER = ("--harness", "--all", "--beat")


class Command(click.Command):
    """Takes --version, and a long option by any start that only it has."""

    allow_extra_args = True

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.context_settings["help_option_names"] = ["-h", "--help"]
        click.version_option(__version__, message="reviewtop %(version)s")(self)

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(ctx.command_path, " ".join(self.collect_usage_pieces(ctx)), prefix="usage: ")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        try:
            unknown = super().parse_args(ctx, list(self._spelled_out(ctx, args)))
        except click.NoSuchOption as error:
            unknown = [error.option_name]
        except click.MissingParameter as error:
            ctx.fail(f"the following arguments are required: {error.param.opts[0] if error.param else ''}")
        if unknown:
            ctx.fail(f"unrecognized arguments: {' '.join(unknown)}")
        return []

    def _spelled_out(self, ctx: click.Context, args: list[str]) -> Iterator[str]:
        options = {name: p for p in self.get_params(ctx) if isinstance(p, click.Option) for name in p.opts}
        words = iter(args)
        for word in words:
            name, equals, value = word.partition("=")
            if word == "--":
                yield from (word, *words)
                return
            if name.startswith("--") and name not in options:
                meant = [option for option in options if option.startswith(name)]
                meant = [option for option in meant if option not in _NEWER] or meant
                if len(meant) > 1:
                    ctx.fail(f"ambiguous option: {name} could match {', '.join(meant)}")
                name = meant[0] if meant else name
            if name in options and not options[name].is_flag and not equals:
                # Click would take a following --dry-run for the value, and then write.
                equals, value = "=", next(words, name)
                if value.startswith("--") and " " not in value:
                    ctx.fail(f"argument {name}: expected one argument")
            yield name + equals + value


def command(name: str, summary: str) -> Callable[[Callable[..., int]], Command]:
    return click.command(name, Command, help=f"{capitalised(summary)}.", short_help=summary)


def flag(name: str, explanation: str, parameter: str | None = None) -> Callable[[Any], Any]:
    return click.option(name, *filter(None, [parameter]), is_flag=True, help=explanation)


def number(kind: type[int] | type[float]) -> Callback:
    def convert(ctx: click.Context, param: click.Parameter, value: str | None) -> object:
        try:
            return None if value is None else kind(value)
        except ValueError:
            ctx.fail(f"argument {param.opts[0]}: invalid {kind.__name__} value: {value!r}")

    return convert


def choice(name: str, choices: Sequence[str], **options: Any) -> Callable[[Any], Any]:
    def check(ctx: click.Context, param: click.Parameter, value: str | None) -> object:
        if value is not None and value not in choices:
            ctx.fail(
                f"argument {name}: invalid choice: {value!r} (choose from {', '.join(map(repr, choices))})"
            )
        return value

    complete = click.Choice(choices).shell_complete
    return click.option(name, metavar="|".join(choices), callback=check, shell_complete=complete, **options)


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
        for paths in [folders] if folders else [[], load_settings().paths]:
            if names := run_names(discover(starting_points(paths))):
                return sorted(name for name in names if name.startswith(incomplete))
    return []


def run_option(explanation: str) -> Callable[[Any], Any]:
    return click.option("--run", metavar="NAME", shell_complete=_complete_run, help=explanation)


PATHS = click.argument("paths", nargs=-1, metavar="[PATH...]", shell_complete=complete_folder)
PATH = click.argument("path", required=False, shell_complete=complete_folder)
RUN = run_option("which run (default: the current spec, or the only run)")
JSON = flag("--json", "print JSON and nothing else", "as_json")
NOW = click.option("--now", metavar="TIME", help="fix the clock, for example at 2026-01-31T09:00:00Z")
AT = click.option(
    "--at", metavar="TIME", help="replay: as things stood at TIME, or that long ago, such as 8h"
)
SINCE = click.option("--since", metavar="TIME", help="only from TIME on, or from that long ago, such as 8h")
JUDGING = together(
    click.option(
        "--stale-minutes",
        metavar="N",
        callback=number(int),
        help="the heartbeat limit, if you changed the harness's (default: 10)",
    ),
    choice("--harness", tuple(HARNESSES), help="which plugin runs the specs (default: inferred)"),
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
