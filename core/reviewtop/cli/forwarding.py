"""Has a host carry out a command on one of its runs, and prints the answer as if it had run here."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta

import click
from click.core import ParameterSource

from reviewtop.cli.context import Context
from reviewtop.hosts.arrival import Arrival
from reviewtop.hosts.carrier import Carrier, Unreachable
from reviewtop.hosts.link import Link
from reviewtop.hosts.messages import Alive, Asked, Do, Ended, Printed, Typed
from reviewtop.model.addresses import Address
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.settings import HostSettings
from reviewtop.model.text import clean
from reviewtop.model.times import EARLIEST, is_pretend

_MOST_CHARACTERS = 256 << 20
_WRITERS = ("hold", "release", "say", "reopen", "ack", "gate", "bootstrap")


def forward(address: Address, run: str | None, context: Context) -> int:
    """The current command, with `address` for its PATH and `run` for its --run."""
    ctx = click.get_current_context()
    carrier = Carrier(address.host, context.settings.hosts.get(address.host, HostSettings()))
    with closing(Link(carrier)) as link:
        link.greet()
        options = _options(ctx, {"run": run} | _times(context, link.clock_lag))
        words = (str(ctx.command.name), *options)
        link.send(Do(address.host, words, address.path, bool(sys.stdin) and sys.stdin.isatty()))
        try:
            status, printed = _converse(link, carrier)
        except Unreachable as outage:
            if words[0] not in _WRITERS:
                raise
            raise ReviewtopError(f"{outage} The command may have been carried out: look first.") from outage
    if ctx.params.get("as_json") and (document := "".join(p.text for p in printed if not p.is_error)):
        printed = [*(p for p in printed if p.is_error), Printed(_as_from_here(document, carrier))]
    _print(printed)
    return status


def _times(context: Context, clock_lag: timedelta) -> dict[str, str | None]:
    """As the host's clock would have them, since they were typed by this one, and in this zone."""
    now = context.clock() if is_pretend(context.clock) else None
    lag = timedelta() if now else clock_lag
    times = {"at": context.at, "since": context.since}
    there = {name: max(time - lag, EARLIEST) for name, time in times.items() if time}
    return {name: time.isoformat() for name, time in (there | {"now": now}).items() if time}


def _options(ctx: click.Context, instead: dict[str, str | None]) -> Iterator[str]:
    for option in (param for param in ctx.command.params if isinstance(param, click.Option)):
        name = option.name or ""
        is_given = ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
        if (value := instead.get(name, ctx.params[name] if is_given else None)) is not None:
            yield option.opts[0] if option.is_flag else f"{option.opts[0]}={value}"


def _converse(link: Link, carrier: Carrier) -> tuple[int, list[Printed]]:
    """Output is held until it is needed, so that a pager cannot make this end seem dead."""
    printed: list[Printed] = []
    length, keys = 0, None
    while not isinstance(message := link.receive(or_input=keys), Ended):
        if message is None and keys is not None:
            link.send(Typed(os.read(keys, 4096)))
            keys = None
        elif isinstance(message, Printed) and (length := length + len(message.text) + 1) < _MOST_CHARACTERS:
            printed.append(message)
        elif isinstance(message, Asked) and sys.stdin and sys.stdin.isatty():
            _print(printed)
            printed, keys = [], sys.stdin.fileno()
        elif not isinstance(message, Alive):
            raise carrier.senseless("an answer that is huge or makes no sense")
    return message.status, printed


def _as_from_here(text: str, carrier: Carrier) -> str:
    """Its times stay on the host's clock, like its `now`."""
    try:
        document = Arrival(carrier.host).document(json.loads(text)) | {"host": carrier.host}
    except (ValueError, TypeError, RecursionError) as error:
        raise carrier.senseless("an answer that is not JSON") from error
    if "id" in document:
        document["id"] = f"{carrier.host}:{document['id']}"
    return json.dumps(document, indent=2) + "\n"


def _print(printed: list[Printed]) -> None:
    for piece in printed:
        print(clean(piece.text), end="", file=sys.stderr if piece.is_error else sys.stdout, flush=True)
