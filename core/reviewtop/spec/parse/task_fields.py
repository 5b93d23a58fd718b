"""Reads the labelled parts of one task: its Files, Done when and Verify."""

import re
import textwrap

from reviewtop.spec.parse.lines import HEAD_WIDTH

_LABEL = re.compile(
    r"\s*(?:[-*+] +)?(?:\*\*([^*]{1,40}?):?\*\* ?:?|(Do|Files?|Done when|Verify|Commit):|_\w+:)"
)
_PATH = re.compile(r"[\w@+./-]*[./][\w@+./\[\]-]*[\w\]]")
_MOST_PATHS = 40


def task_field(body: str, *names: str) -> str:
    """The text under the first label that starts with one of `names`, which are in lower case."""
    found: list[str] | None = None
    indent, fenced = 0, False
    for line in body.split("\n"):
        label = None if fenced else _LABEL.match(line[:HEAD_WIDTH])
        fenced ^= line.lstrip().startswith("```")
        if found is not None:
            if line.strip() == "---" or (label and len(line) - len(line.lstrip()) <= indent):
                break
            found.append(line)
        elif label and (label[1] or label[2] or "").lower().startswith(names):
            found, indent = [line[label.end() :]], len(line) - len(line.lstrip())
    first, *rest = found or [""]
    lines = [first.strip(), *textwrap.dedent("\n".join(rest)).split("\n")]
    return "\n".join(line.rstrip() for line in lines if line.strip() and not line.lstrip().startswith("```"))


def named_files(body: str) -> list[str]:
    """Whatever looks like a path, as written."""
    written = task_field(body, "file")
    words = [*re.findall(r"`([^`\n]+)`", written), *re.split(r"[\s,;:()`*\"']+", written)]
    return list(dict.fromkeys(word for word in words if _PATH.fullmatch(word[:200].replace(" ", ""))))[
        :_MOST_PATHS
    ]
