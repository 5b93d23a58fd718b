"""For the audit: what the reviewer said in chat of the tasks on which it recorded no verdict."""

import re
from collections import defaultdict
from collections.abc import Iterator

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.io.lines import SourceFiles
from reviewtop.model.audit import Remark
from reviewtop.model.text import one_line
from reviewtop.runs.tasks import role

_MOST_MESSAGES, _LONGEST = 3, 300
_MENTION = re.compile(r"\b(?i:task)[- ](\d+\.[\w.]*\w|[A-Z]+\d+\b)")


def said_in_chat(case: RalphCase) -> Iterator[Remark]:
    """A message to no task in particular counts by its first line about each."""
    unreviewed = {task.name for task in case.facts.unreviewed}
    body_of = SourceFiles(case.files.past_contents).body
    said: dict[str, list[str]] = defaultdict(list)
    for message in case.files.chat.messages if unreviewed else ():
        if role(message.writer) != "reviewer":
            continue
        named = (name for name in case.facts.names.resolve(message.task) if name in case.facts.names)
        words = dict.fromkeys(named, message.summary)
        for line in () if words else body_of(message.ref).split("\n"):
            for name in _MENTION.findall(line):
                words.setdefault(name, line.replace("**", "").lstrip("-* "))
        for name in words.keys() & unreviewed:
            signals = "+".join(message.signals)
            said[name].append(f"{signals} {one_line(words[name], _LONGEST)} ({message.ref.label})".strip())
    return (
        Remark(name, "Reviewer", words) for name, each in said.items() for words in each[-_MOST_MESSAGES:]
    )
