"""Review chains on the command line: their JSON, and the two commands for agents and hooks."""

import sys
from argparse import Namespace
from datetime import datetime

import msgspec

from reviewtop import files
from reviewtop.chain.audit import describe
from reviewtop.chain.continuation import continuation, over_limit
from reviewtop.chain.jsonl import BadRecord, decode_record
from reviewtop.chain.model import ChainRun, Fault, Hop, HopVerdict, Request
from reviewtop.chain.request import compose_request, parse_request, paths_outside
from reviewtop.chain.status import REVIEWER_STATUSES, findings_in, read_status
from reviewtop.errors import UsageError
from reviewtop.text import clean, one_line, some
from reviewtop.times import iso
from reviewtop.verdict import Ref

Json = dict[str, object]


def run_json(run: ChainRun) -> Json:
    """The keys of `status --json` that only a chain has."""
    wait, daemon, ruling, final = run.waiting, run.daemon, run.ruling, run.final_reply
    return {
        "loop": run.loop,
        "node": run.node,
        "root_job_id": run.root_job_id or None,
        "root_message_id": run.root_message_id,
        "coder": run.coder or None,
        "reviewer": run.reviewer or None,
        "rework_rounds": run.rework_rounds,
        "max_rework_rounds": run.max_rework_rounds,
        "hops": [_hop_json(hop) for hop in run.hops],
        "terminal": run.terminal and run.terminal.value,
        "terminal_fault": _fault_json(final.fault if final else None),
        "waiting": wait
        and {
            "for": wait.stage.value,
            "agent": wait.agent,
            "since": _time(wait.since),
            "started": wait.started,
        },
        "daemon": {"state": daemon.state.value, "last_heartbeat": _time(daemon.last_heartbeat)},
        "ccb": ruling
        and {
            "status": ruling.status,
            "rework_count": ruling.rework_count,
            "failure_source": ruling.failure_source,
            "failure_reasons": list(ruling.failure_reasons),
            "loop_result": ruling.loop_result,
            "loop_failure": ruling.loop_failure,
        },
    }


def _hop_json(hop: Hop) -> Json:
    return {
        "number": hop.number,
        "job_id": hop.job_id,
        "reviewer": hop.reviewer,
        "verdict": hop.verdict and hop.verdict.value,
        "fault": _fault_json(hop.fault),
        "asked_at": _time(hop.asked_at),
        "answered_at": _time(hop.answered_at),
        "attempts": hop.attempts,
        "reply_source": hop.reply and hop.reply.source.value,
        "missing_fields": list(hop.request.missing_fields),
        "findings": list(hop.findings),
        "repeats_findings": hop.repeats_findings,
        "ref": _ref_json(hop.ref),
    }


def _fault_json(fault: Fault | None) -> Json | None:
    return msgspec.structs.asdict(fault) if fault else None


def _ref_json(ref: Ref) -> Json:
    return {"file": clean(ref.file), "line": ref.line}


def _time(time: datetime | None) -> str | None:
    return iso(time) if time else None


def request(source: str | None, as_json: bool) -> int:
    """Compose a request from a JSON description, or check one given as text."""
    text = _read(source)
    composing = text.lstrip().startswith(("{", "["))
    problems: list[str] = []
    if composing:
        try:
            text, problems = compose_request(decode_record(text.encode()))
        except BadRecord as bad:
            text, problems = "", [f"The description {bad.reason}."]
    packet = parse_request(text)
    problems = problems or _request_problems(packet)

    if as_json:
        _print_json(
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


def reply(source: str | None, as_json: bool, hop: int | None, max_rework_rounds: int | None) -> int:
    """Judge a reviewer's reply, and say what the coder must do next."""
    hop = 1 if hop is None else hop
    if hop < 1 or (max_rework_rounds or 0) < 0:
        raise UsageError("Hops count from 1, and the rework limit from 0.")
    text = _read(source)
    status = read_status(text, REVIEWER_STATUSES)
    fault = status if isinstance(status, Fault) else None
    verdict = HopVerdict(status) if isinstance(status, str) else HopVerdict.MALFORMED
    due = continuation(verdict, hop, max_rework_rounds)
    too_late = over_limit(hop, max_rework_rounds)

    if as_json:
        _print_json(
            {
                "valid": fault is None,
                "verdict": verdict.value,
                "fault": _fault_json(fault),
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


def _print_json(document: Json) -> None:
    print(msgspec.json.format(msgspec.json.encode({"schema": 1, **document})).decode())


def chain_request(arguments: Namespace) -> int:
    return request(arguments.file, arguments.json)


def chain_reply(arguments: Namespace) -> int:
    return reply(arguments.file, arguments.json, arguments.hop, arguments.max_rework_rounds)
