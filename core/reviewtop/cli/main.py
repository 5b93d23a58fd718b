"""Parses the command line and runs a command. Each command's code is imported only when it is used."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NoReturn

from reviewtop import __version__
from reviewtop.model.errors import ReviewtopError, UsageError

Command = Callable[[argparse.Namespace], int]

_OPTIONS: dict[str, dict[str, object]] = {
    "paths": {
        "nargs": "*",
        "metavar": "PATH",
        "help": "a project, a folder of them, a specs folder or one spec (default: the project around here)",
    },
    "path": {
        "nargs": "?",
        "metavar": "PATH",
        "help": "a project, a specs folder or one spec (default: the project around here)",
    },
    "file": {"nargs": "?", "metavar": "FILE", "help": "default: standard input"},
    "--run": {"metavar": "NAME", "help": "which run (default: the current spec, or the only run)"},
    "--json": {"action": "store_true", "help": "print JSON and nothing else"},
    "--now": {"metavar": "TIME", "help": "fix the clock, for example at 2026-01-31T09:00:00Z"},
    "--at": {"metavar": "TIME", "help": "replay: as things stood at TIME, or that long ago, such as 8h"},
    "--since": {"metavar": "TIME", "help": "only from TIME on, or from that long ago, such as 8h"},
    "--stale-minutes": {
        "type": int,
        "default": 10,
        "metavar": "N",
        "help": "the heartbeat limit, if you changed the harness's (default: 10)",
    },
    "--read-only": {"action": "store_true", "help": "never write to a project"},
    "--on-change": {
        "metavar": "COMMAND",
        "help": "run COMMAND at each alert, with the event as JSON on standard input",
    },
    "--desktop": {
        "action": "store_true",
        "help": "also send desktop notifications (needs the desktop extra)",
    },
    "--check": {"action": "store_true", "help": "exit with 1 if any run needs you"},
    "--line": {"action": "store_true", "help": "one short line, for a tmux status bar"},
    "--apply": {
        "action": "store_true",
        "help": "make it a real cycle, which counts and may raise a DEADLOCK",
    },
    "--base": {
        "metavar": "REV",
        "help": "measure from the merge base with REV (default: the default branch)",
    },
    "--dry-run": {"action": "store_true", "help": "show what would be written, and write nothing"},
    "--yes": {"action": "store_true", "help": "do not ask for confirmation"},
    "--task": {"metavar": "ID", "help": "a task id, or all (default: the first open task; for release, all)"},
    "--reason": {"default": "", "metavar": "TEXT", "help": "your words, as the agents will read them"},
    "--keep-markers": {"action": "store_true", "help": "leave lone markers such as [HOLD] in chat.md"},
    "--filter": {
        "default": "",
        "metavar": "QUERY",
        "help": "words, kind:review, agent:executor, task:2.3; a leading - excludes",
    },
    "--until": {
        "choices": ("needs-you", "done"),
        "required": True,
        "help": "any run needs you, or every run is done",
    },
    "--timeout": {"type": float, "metavar": "SECONDS", "help": "give up and exit with 1 (default: never)"},
    "--output": {"metavar": "FILE", "help": "replace FILE atomically instead of printing"},
    "--hop": {"type": int, "default": 1, "metavar": "N", "help": "which hop this reply answers (default: 1)"},
    "--max-rework-rounds": {"type": int, "metavar": "N", "help": "the chain's rework limit"},
}
_ONE_RUN = "path --run --json --now --stale-minutes"
_INTERVENE = f"{_ONE_RUN} --task --reason --dry-run --yes"
_ALERTS = "--on-change --desktop"
_DASHBOARD = f"paths --read-only --now --stale-minutes {_ALERTS}"

# name: (module in this package, summary, options)
COMMANDS = {
    "demo": ("", "the dashboard on a scripted live run", "--read-only"),
    "status": ("status", "where every run stands", "paths --json --now --at --check --line --stale-minutes"),
    "why": ("why", "one run's reasoning, with the evidence", f"{_ONE_RUN} --at"),
    "gate": ("actions", "what a review cycle would do now", f"{_ONE_RUN} --apply"),
    "bootstrap": (
        "actions",
        "brief a reviewer, and rewind its place in the chat",
        f"{_ONE_RUN} --dry-run --base",
    ),
    "doctor": ("status", "findings and their fixes", "paths --json --now --stale-minutes"),
    "hold": ("actions", "stop the loop at its next pause", _INTERVENE),
    "release": ("actions", "lift holds and open the loop's gate", f"{_INTERVENE} --keep-markers"),
    "say": ("actions", "write to the agents in chat", _INTERVENE),
    "history": ("history", "one run's timeline and decisions", f"{_ONE_RUN} --since --filter"),
    "report": (
        "report",
        "a Markdown account, for a pull request",
        "path --run --now --since --stale-minutes",
    ),
    "watch": ("watch", "stream changes and alert, with no screen", f"paths --json --stale-minutes {_ALERTS}"),
    "wait": (
        "watch",
        "block until a run needs you or all are done",
        "paths --until --timeout --run --json --stale-minutes",
    ),
    "metrics": ("metrics", "Prometheus text for every run", "paths --now --output --stale-minutes"),
    "chain request": ("chain", "compose a review request from JSON, or check one", "file --json"),
    "chain reply": (
        "chain",
        "judge a reviewer's reply, and say what comes next",
        "file --json --hop --max-rework-rounds",
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from reviewtop.model.text import one_line

        self.exit(2, f"reviewtop: {one_line(message)} (see {self.prog} --help).\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    name = next((name for name in COMMANDS if name.split() == list(argv[: len(name.split())])), None)
    if name:
        parser = _Parser(prog=f"reviewtop {name}", description=f"{COMMANDS[name][1]}.")
    else:
        listed = (
            [name for name in COMMANDS if name.startswith("chain")]
            if argv[:1] == ["chain"]
            else list(COMMANDS)
        )
        parser = _Parser(
            prog="reviewtop",
            usage="reviewtop [PATH ...] [options]\n       reviewtop COMMAND [PATH] [options]",
            description="A live dashboard for RalphHarness, smart-ralph and CCB review runs.",
            epilog="commands:\n" + "\n".join(f"  {name:<15}{COMMANDS[name][1]}" for name in listed),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
    parser.add_argument("--version", action="version", version=f"reviewtop {__version__}")
    for option in (COMMANDS[name][2] if name else _DASHBOARD).split():
        parser.add_argument(option, **_OPTIONS[option])  # type: ignore[arg-type]
    arguments = parser.parse_intermixed_args(argv[len(name.split()) :] if name else argv)
    if not name and argv[:1] == ["chain"]:
        parser.error("chain takes request or reply")
    if hint := _misplaced_word(name, arguments):
        parser.error(hint)
    arguments.command = name
    return arguments


def _misplaced_word(command: str | None, arguments: argparse.Namespace) -> str:
    """Any word passes for a PATH, so this says what else one that names no folder may have been."""
    if command in ("say", "hold") and arguments.path and not arguments.reason:
        found = os.path.lexists(os.path.expanduser(arguments.path))
        return "" if found else f"{arguments.path} does not exist; your words go after --reason"
    for word in arguments.paths if command is None else ():
        if word.isalpha() and not os.path.lexists(word):
            from difflib import get_close_matches

            if word in COMMANDS:
                return f"the command {word} must come first"
            guesses = get_close_matches(word, COMMANDS, n=1)
            return f"{word} is no folder or command" + "".join(f"; try {guess}" for guess in guesses)
    return ""


def main(argv: Sequence[str], dashboard: Command) -> int:
    """`dashboard` is passed in, since the core never imports it."""
    try:
        arguments = parse(argv)
        on_a_terminal = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
        if arguments.command == "demo" and not on_a_terminal:
            raise UsageError("The demo needs a terminal.")
        if arguments.command is None and not on_a_terminal:
            arguments = argparse.Namespace(
                **vars(parse(["status"])) | vars(arguments) | {"command": "status"}
            )
        if arguments.command in (None, "demo"):
            return dashboard(arguments)
        module = import_module(f"reviewtop.cli.{COMMANDS[arguments.command][0]}")
        command: Command = getattr(module, arguments.command.replace(" ", "_"))
        status = command(arguments)
        sys.stdout.flush()
        return status
    except ReviewtopError as error:
        print(f"reviewtop: {error}", file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:
        # Or the interpreter complains as it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
