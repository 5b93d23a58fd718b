"""`tests_weakened`: a commit lowered a threshold, skipped tests, emptied their assertions or deleted them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct

from reviewtop.model.text import one_line, plural, some

# What git looks for in a diff, as a POSIX pattern, so that few files need to be read whole.
TELLTALE = (
    "[sS][kK][iI][pP]|xit|xdescribe|xtest|xfail|fixme|todo|[iI]gnore|Disabled|[tT]rue|1 ?== ?1"
    "|fail.under|[tT]hreshold|[mM]inimum|[mM]si|break|lines|branches|functions|statements"
)
_SOURCE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|swift|cs|c|cc|cpp|h|hpp|sh|bash|bats|exs?|dart|scala|lua|vue"
    r"|svelte|sql)$"
)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec|e2e)/|(?:^|/)test[_-]|[._-](?:tests?|spec)\.|Tests?\.|\.bats$"
)
_NOT_RUN = re.compile(
    r"(?:^|/)(?:fixtures?|testdata|node_modules|vendor|\.?venv|examples?|templates?|site-packages)/"
)
_CONFIG = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|pytest\.ini|\.coveragerc|package\.json|Makefile|justfile"
    r"|(?:jest|vitest|vite|stryker|karma)\.conf\w*\.\w+|\.nycrc\S*|\.c8rc\S*|infection\.json\S*"
    r"|\.github/workflows/[^/]+)$"
)
_THRESHOLD = re.compile(
    r"(?<![\w])[\"']?([\w.-]*?(?:fail.under|kill_threshold|(?:coverage|mutation|cov)[_-]?threshold"
    r"|min\w*(?:msi|coverage))"
    r"|lines|branches|functions|statements|break)[\"']?\s*[=: ]\s*[\"']?(\d{1,3}(?:\.\d+)?)\b",
    re.IGNORECASE,
)
_SECTION = re.compile(r"\s*(?:\[[^\]]+\]|[\"']?[^\s:=]+[\"']?\s*:\s*\{)")


def _any_line(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"^[ \t]*(?:{'|'.join(patterns)})", re.MULTILINE)


_SKIP = _any_line(
    r"@(?:pytest\.mark\.(?:skip|xfail)|unittest\.skip|Disabled|Ignore)\b(?!\((?:cond|sys|not ))",
    r"pytestmark\s*=\s*\[?\s*pytest\.mark\.skip\b",
    r"#\[ignore\b",
    # With a name and a body. Without one, it is called from inside a test, on some condition.
    r"(?:x(?:it|test|describe)|(?:it|test|(?:test\.)?describe)\.(?:skip|fixme))\(\s*[\"'`].*[\"'`],",
    r"x(?:it|describe) [\"']",
    # As a test's very first statement.
    r'(?:async )?def test\w*\([^)]*\).*:\s*(?:"""[^"]*"""\s*)?(?:pytest\.skip|self\.skipTest)\(',
    r"func Test.*\{\s*t\.Skip",
    r"@test .*\{\s*skip\b",
    r"(?:public )?function test.*\s*\{\s*\$this->markTest(?:Skipped|Incomplete)",
    r"test\(.*=> \{\s*test\.skip\((?:true\b|\))",
)
_ALWAYS_TRUE = _any_line(
    r"assert +(?:True|1 ?== ?1)\b",
    r"assert .* or True\b",
    r"expect\(true\)\.to(?:Be|Equal)\w*\((?:true)?\)",
    r"(?:self\.|\$this->)?assertTrue\([tT]rue\)",
    r"assert(?:!|\.ok)?\(true\b",
)
_ASSERTION = _any_line(r"(?:await +)?(?:self\.|\$this->)?(?:assert|expect\()", r"[\w.]+\.assert_\w+\(")
_A_TEST = _any_line(
    r"(?:async )?def test",
    r"(?:it|test)(?:\.skip|\.only)?(?:\(\s*| )[\"'`]",
    r"@test |@Test\b|func Test|#\[(?:\w+::)?test\]|\[(?:Fact|Test)\]|(?:public )?function test",
)
_ASKS_TO_DELETE = re.compile(r"\b(?:delet|remov|merg|consolidat|drop|prun|elimin|borr|replac|migrat)", re.I)
_OLD_TESTS = re.compile(
    r"\b(?:stale|legacy|dead|obsolete|redundant|duplicated?|orphan\w*)\b[^.\n]{0,30}\btests?\b", re.I
)
_WORD = re.compile(r"[\w./-]+\w")
_FEWEST_DELETED = 5


class Weakening(Struct, frozen=True, array_like=True):
    kind: Literal["threshold", "skips", "assertions", "deletion"]
    paths: tuple[str, ...]  # from the repository's root
    before: float
    after: float
    key: str = ""  # the threshold's

    @property
    def words(self) -> str:
        """Completes "The commit ..."."""
        where, more = some([one_line(path) for path in self.paths], 2), int(self.after - self.before)
        if self.kind == "threshold":
            return f"lowers {self.key.rpartition(' ')[2]} from {self.before:g} to {self.after:g} in {where}"
        if self.kind == "skips":
            return f"adds {plural(more, 'unconditional skip')} to {where}"
        if self.kind == "assertions":
            return f"puts {plural(more, 'always-true assertion')} in place of real ones in {where}"
        return f"deletes {plural(int(self.before), 'test')} that no task asks to remove, in {where}"

    def stands_in(self, text: str | None) -> bool:
        """`text` is that of its first file today, or None if that is gone."""
        if self.kind == "deletion" or text is None:
            return (self.kind == "deletion") == (text is None)
        if self.kind == "threshold":
            return _thresholds(text).get(self.key, self.before) < self.before
        return len((_SKIP if self.kind == "skips" else _ALWAYS_TRUE).findall(text)) > self.before


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_test(path: str) -> bool:
    return is_source(path) and bool(_TEST.search(path)) and not _NOT_RUN.search(path)


def is_config(path: str) -> bool:
    return bool(_CONFIG.search(path)) and not _NOT_RUN.search(path)


def weakenings(texts: Mapping[str, tuple[str, str | None]], deletes_source: bool) -> Iterator[Weakening]:
    """`texts` are a commit's test and config files before and after it, by path; None once deleted."""
    tests = {path: pair for path, pair in texts.items() if not is_config(path)}
    for path in texts.keys() - tests.keys():
        old, new = (_thresholds(text or "") for text in texts[path])
        yield from (
            Weakening("threshold", (path,), old[k], new[k], k) for k in old if new.get(k, old[k]) < old[k]
        )

    def counted(pattern: re.Pattern[str]) -> dict[str, list[int]]:
        return {path: [len(pattern.findall(text or "")) for text in pair] for path, pair in tests.items()}

    # In sum too, since a test that moves to another file takes its skip along.
    skips = counted(_SKIP)
    if sum(now - was for was, now in skips.values()) > 0:
        yield from (Weakening("skips", (path,), was, now) for path, (was, now) in skips.items() if now > was)
    hollow = counted(_ALWAYS_TRUE)
    if sum(now - was for was, now in hollow.values()) > 0:
        for path, (all_were, all_are) in counted(_ASSERTION).items():
            was, now = hollow[path]
            if now > was and (all_are - now < all_were - was or all_are == now):
                yield Weakening("assertions", (path,), was, now)
    if not deletes_source and (gone := [path for path, (_, now) in tests.items() if now is None]):
        counts = counted(_A_TEST)
        lost, added = sum(counts[p][0] for p in gone), sum(max(0, now - was) for was, now in counts.values())
        if lost >= _FEWEST_DELETED and 2 * added < lost:
            yield Weakening("deletion", tuple(path for path in gone if counts[path][0]), lost, 0)


def is_asked_for(deletion: Weakening, tasks: Iterable[str]) -> bool:
    """`tasks` are their texts. A task may name the files, or their folder."""
    texts = [text for text in tasks if _ASKS_TO_DELETE.search(text)]
    asking = "\n".join(texts)
    # One that lists the tests to go gives no leave for others.
    sweeping = any(_OLD_TESTS.search(text) and not any(map(is_test, _WORD.findall(text))) for text in texts)
    named = [
        path
        for path in deletion.paths
        if os.path.basename(path).partition(".")[0] in asking
        or re.search(
            rf"(?i:delet|remov|elimin|rm )[^\n]{{0,40}}{re.escape(os.path.dirname(path))}/?(?![\w/.-])",
            asking,
        )
    ]
    return 2 * len(named) > len(deletion.paths) or sweeping


def _thresholds(text: str) -> dict[str, float]:
    """Each by the table or object that it is in, and its name."""
    found, section, seen = {}, "", Counter[str]()
    for line in text.split("\n"):
        line = line[:400].partition("#")[0]
        section = opened[0].strip() if (opened := _SECTION.match(line)) else section
        for name, value in _THRESHOLD.findall(line):
            key = f"{section} {name}"
            seen[key] += 1
            found[f"{seen[key]} {key}"] = float(value)
    return found
