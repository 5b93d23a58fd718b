"""`no_change`: a task was ticked, and nothing in the run touches the files that it names."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from reviewtop.runs.audit.ledger import TaskPast
from reviewtop.runs.audit.parts import DO, FILES, TITLE, Parts, parts_of, words
from reviewtop.runs.audit.weakened import is_source, is_test

_TAGS = r"(?:\W*\[[^\]]*\])*\W*"
_WRITES = re.compile(rf"{_TAGS}(?:add|create|implement|write|update|fix|crear|añadir|implementar)\b", re.I)
_CREATES = re.compile(rf"{_TAGS}(?:create|write|crear|add|implement)\b", re.IGNORECASE)
_CHANGES_NOTHING = re.compile(
    rf"{_TAGS}(?:verif|validat|run|read|audit|review|check|confirm|ensure|inspect|investigat|analy[sz]"
    rf"|test |delete|remove"
    r"|ejecutar|revisar)|.*(?:\[VERIFY|checkpoint)",
    re.IGNORECASE,
)
_OPTIONAL = re.compile(
    r"\b(?:if (?:needed|necessary|required|any|applicable)|as needed|read.only|optional|no changes?)\b", re.I
)
_LOOSE = re.compile(r"\*(?!\*\W)|[{<]|\.\.\.|\w/(?![\w.@\[(])| or ")
_PATH = re.compile(r"(?<![\w@+./~-])[\w@+./~-][\w@+./\[\]-]*\.[A-Za-z]\w{0,7}(?![\w/(])")
_CREATED = re.compile(r"\b(?:create|crear|write(?= +`))\b[^\n,;]{0,40}[\w/.`-]*", re.IGNORECASE)
# A document that a title only speaks of: "a hint for setup.md", "(keeps setup.md)".
_IN_PASSING = re.compile(
    r"(?:\b(?:for|from|per|of|about|see) `?|\([^()]{0,60}?)[\w./-]+\.md\b", re.IGNORECASE
)
_IS_NEW = re.compile(r"[`*]*\s*[(:—–-]+\s*(?:create|new|nuevo)\b", re.IGNORECASE)


class Untouched(NamedTuple):
    paths: list[str]
    never_existed: bool

    def may_be_among(self, changed: Iterable[str]) -> bool:
        """Whether its own commits made files of the same kind, under other names."""
        kinds = {(is_test(path), os.path.splitext(path)[1]) for path in changed}
        return all((is_test(path), os.path.splitext(path)[1]) in kinds for path in self.paths)


class Files:
    """Paths are from the repository's root. `tracked` lists them, and is asked only if it must be."""

    def __init__(
        self, changed: Iterable[str], tracked: Callable[[], Collection[str]], is_edited: Callable[[str], bool]
    ) -> None:
        self._changed_names = set(map(os.path.basename, changed))
        self._list_tracked, self._is_edited = tracked, is_edited

    @cached_property
    def _tracked(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._list_tracked():
            found.setdefault(os.path.basename(path), []).append(path)
        return found

    @cached_property
    def _folders(self) -> set[str]:
        return {os.path.dirname(path) for paths in self._tracked.values() for path in paths}

    @cached_property
    def _changed_words(self) -> list[set[str]]:
        return [set(_name_words(name)) for name in self._changed_names]

    def find(self, written: str) -> str | None:
        """Planners write bare names, paths from a package, and whole paths on their own machine."""
        alike = self._tracked.get(os.path.basename(written), ())
        tail = f"/{written.removeprefix('./')}"
        return next((p for p in alike if f"/{p}".endswith(tail) or tail.endswith(f"/{p}")), None)

    def inside(self, written: str) -> str | None:
        """None for a path that leads out of the repository."""
        if not written.startswith(("/", "~", "..")):
            return written.removeprefix("./")
        steps = written.split("/")
        tails = ("/".join(steps[start:]) for start in range(2, len(steps) - 1))
        known = (
            tail
            for tail in tails
            if os.path.dirname(tail) in self._folders or tail.split("/")[0] in self._folders
        )
        return (
            None
            if written.startswith("/tmp/") and not self.find(written)
            else next(known, self.find(written))
        )

    def is_touched(self, written: str) -> bool:
        if os.path.basename(written) in self._changed_names:
            return True
        if path := self.find(written):
            return self._is_edited(path)
        name = set(_name_words(os.path.basename(written)))
        return any(name <= other for other in self._changed_words) or self._is_edited(
            self.inside(written) or ""
        )


def named_paths(parts: Parts) -> list[str]:
    """Those that it is sure to change."""
    title, listed = parts.text(TITLE), parts.text(FILES)
    if _OPTIONAL.search(f"{title}\n{listed}"):
        return []
    if _CHANGES_NOTHING.match(title):
        return [
            path for path in dict.fromkeys(_PATH.findall(listed)) if _is_to_be_created(path, parts, False)
        ]
    written = listed or (_IN_PASSING.sub("", title) if _WRITES.match(title) else "")
    return (
        []
        if listed and _LOOSE.search(listed.replace("**", ""))
        else list(dict.fromkeys(_PATH.findall(written)))
    )


def untouched(past: TaskPast, files: Files, specs: str) -> Untouched | None:
    """`specs` is the folder of the runs, whose documents are no source."""
    parts = parts_of(past.last)
    named = named_paths(parts)
    if not (left := [written for written in named if not files.is_touched(written)]):
        return None
    paths = {written: files.find(written) or files.inside(written) for written in left}
    if None in paths.values():
        return None
    sources = {
        written: path
        for written, path in paths.items()
        if path
        and not path.startswith(specs)
        and (is_source(path) or (path.endswith(".md") and files.find(path)))
    }
    missing = {written: path for written, path in sources.items() if not files.find(written) and "/" in path}
    to_create = [
        path for written, path in missing.items() if _is_to_be_created(written, parts, left == named)
    ]
    if to_create:
        return Untouched(to_create, True)
    present = [path for written, path in sources.items() if files.find(written)]
    # A squash hides a file that was made and then moved.
    unchanged = [*present, *(() if past.first.done else missing.values())]
    return Untouched(unchanged, False) if left == named and unchanged else None


def _is_to_be_created(written: str, parts: Parts, nothing_else_changed: bool) -> bool:
    listed, steps = parts.text(FILES), f"{parts.text(TITLE)}\n{parts.text(DO)}"
    said = any(os.path.basename(written) in what for what in _CREATED.findall(steps))
    marked = written in listed and _IS_NEW.match(listed, listed.index(written) + len(written))
    return bool(said or marked or (nothing_else_changed and _CREATES.match(parts.text(TITLE))))


def _name_words(name: str) -> list[str]:
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition(".")[0] or name))
