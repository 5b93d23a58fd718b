"""The list of keys, and a glossary."""

from reviewtop_tui import keys
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.keymap import Keymap
from reviewtop_tui.widgets.cells import Cells, Line
from reviewtop_tui.widgets.style import ACCENT

_GLOSSARY = {
    "executor": "The agent that works through a spec's tasks. In a CCB chain it is the coder.",
    "coordinator": "The session that hands each task to the executor; coord. in the timeline.",
    "controller": "In superpowers, the session that hands each task to an implementer.",
    "reviewer": "A second agent that checks each task, and writes PASS or FAIL. Most runs have none.",
    "harness": "The plugin whose loop sends the executor on to its next task, or stops it.",
    "tick": "A task's box being checked in tasks.md.",
    "in doubt": "A ticked task that the audit has a reason to look at, such as a weakened criterion.",
    "quiet limit": (
        "How long a silence is normal for this run. Past it, it is overdue; past twice it, stopped."
    ),
    "heartbeat": (
        "An ALIVE or STILL line that the executor adds to signals.jsonl. It is fresh for 10 minutes."
    ),
    "gate": "The reviewer's rule: while the heartbeat is fresh, a failed review is deferred, not counted.",
    "round": "A failed review that was counted. The third on one task means DEADLOCK.",
    "DEADLOCK": "The agents cannot settle a task, and ask a person to decide.",
    "convergence": "Whether the two agents are settling a dispute, or heading for an escalation to you.",
    "OVER, ACK": "In chat: your turn; received. CONTINUE lets the other go on.",
    "INTENT-FAIL": "In chat: the reviewer's warning that it is about to fail the task.",
    "hold": "A request that the loop stop at its next pause, as are PENDING and URGENT. A release lifts it.",
    "bootstrap": "A briefing for a reviewer that starts cold.",
    "hop": "In a chain, one request for review and its reply.",
    "epic": "A group of specs, some of which wait for others.",
    "at risk": "It may need you soon. Unknown: it cannot be seen. Idle: unfinished, and not running.",
    "dormant": "Untouched for two weeks, so folded away and never alerting.",
    "~": "Marks what was inferred, derived or only claimed.",
}


def help_sheet(keymap: Keymap) -> Dialog:
    keyed = [
        (name, {" ".join(map(keys.spelled, key.keys.split(","))): key.help for key in keymap.in_scope(scope)})
        for scope, name in keys.SCOPE_TITLES.items()
    ]
    lines: list[Line] = []
    for title, meanings in (*keyed[:2], ("Glossary", _GLOSSARY), *keyed[2:]):
        width = max(10, *(len(word) + 2 for word in meanings))
        rows = (Cells((f"  {word:<{width}}", f"bold {ACCENT}"), said) for word, said in meanings.items())
        lines += [(title, "bold"), *rows, ""]
    return Sheet("Keys and words", lines[:-1])
