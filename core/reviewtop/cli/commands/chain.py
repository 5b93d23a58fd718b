"""`chain request` and `chain reply`, for agents and hooks. Without a FILE they read standard input."""

import sys

import click

from reviewtop.ccb.model import Fault, HopVerdict, Request
from reviewtop.ccb.output import fault_json
from reviewtop.ccb.parse.request import compose_request, parse_request, paths_outside
from reviewtop.ccb.parse.status import REVIEWER_STATUSES, findings_in, read_status
from reviewtop.ccb.rules.audit import describe
from reviewtop.ccb.rules.continuation import continuation, over_limit
from reviewtop.cli.options import JSON, command, together
from reviewtop.cli.output import print_document
from reviewtop.io import files
from reviewtop.io.jsonl import BadJson, JsonFault, decode_object
from reviewtop.model.errors import UsageError
from reviewtop.model.text import one_line, some

_FILE = click.argument("file", required=False, type=click.Path(readable=False, allow_dash=True))


@command("request", "compose a review request from JSON, or check one")
@together(_FILE, JSON)
def request(file: str | None, as_json: bool) -> int:
    text = _read(file)
    composing = text.lstrip().startswith(("{", "["))
    problems: list[str] = []
    if composing:
        try:
            text, problems = compose_request(decode_object(text))
        except BadJson as bad:
            text, problems = "", [f"The description {JsonFault.NOT_AN_OBJECT if bad.detail else bad}."]
    packet = parse_request(text)
    problems = problems or _request_problems(packet)

    if as_json:
        print_document(
            {
                "valid": not problems,
                "problems": problems,
                "missing_fields": list(packet.missing_fields),
                "missing_statuses": list(packet.missing_statuses),
                "request": None if composing and problems else packet.text,
            }
        )
    elif problems:
        # A composed request is piped to the reviewer, who should never be sent the complaints instead.
        print("\n".join(problems), file=sys.stderr if composing else sys.stdout)
    else:
        print(packet.text.rstrip("\n") if composing else "The request is complete.")
    return 1 if problems else 0


def _request_problems(packet: Request) -> list[str]:
    problems = [f"The field {label} is missing." for label in packet.missing_fields]
    if packet.missing_statuses:
        problems.append(f"The reviewer is not offered {', '.join(packet.missing_statuses)}.")
    if outside := paths_outside(packet):
        problems.append(f"A change lies outside the allowed paths: {some(outside)}.")
    return problems


@command("reply", "judge a reviewer's reply, and say what comes next")
@together(_FILE, JSON)
@click.option("--hop", default=1, metavar="N", type=int, help="which hop this reply answers (default: 1)")
@click.option("--max-rework-rounds", metavar="N", type=int, help="the chain's rework limit")
def reply(file: str | None, as_json: bool, hop: int, max_rework_rounds: int | None) -> int:
    if hop < 1 or (max_rework_rounds or 0) < 0:
        raise UsageError("Hops count from 1, and the rework limit from 0.")
    text = _read(file)
    status = read_status(text, REVIEWER_STATUSES)
    fault = status if isinstance(status, Fault) else None
    verdict = HopVerdict(status) if isinstance(status, str) else HopVerdict.MALFORMED
    due = continuation(verdict, hop, max_rework_rounds)
    too_late = over_limit(hop, max_rework_rounds)

    if as_json:
        print_document(
            {
                "valid": fault is None,
                "verdict": verdict.value,
                "fault": fault_json(fault),
                "terminal": due.terminal and due.terminal.value,
                "next": due.instruction,
                "over_limit": too_late,
                "findings": list(findings_in(text)),
            }
        )
    else:
        print(f"Verdict: {verdict}")
        if fault:
            print(f"The reply {describe(fault)}.")
        if too_late:
            print(f"Hop {hop} is past the rework limit, so a CCB loop will fail the node.")
        print(f"Next: {due.instruction}")
    return 1 if fault else 0


def _read(source: str | None) -> str:
    name = "Standard input" if source in (None, "-") else one_line(str(source))
    try:
        if source is None or source == "-":
            data = sys.stdin.buffer.read(files.MAX_FILE_BYTES + 1) if sys.stdin else b""
        else:
            # Not `files.read_bytes`: a pipe that the caller names, as in <(...), is meant to be read.
            with open(source, "rb") as file:
                data = file.read(files.MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise UsageError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    if len(data) > files.MAX_FILE_BYTES:
        raise UsageError(f"{name} is over the limit of {files.MAX_FILE_BYTES >> 20} MiB.")
    return files.decode(data)
