"""The commands by which a task is checked, and the ways in which they are made to check less."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_WORKSPACE = r"(?: +(?:--filter|-F|-w|--workspace|-C|--prefix)[ =]\S+)?"
_RUNNER = rf"(?:make|just|task|composer|(?:npm|pnpm|yarn|bun){_WORKSPACE}(?: run)?)"
_SCRIPT = rf"{_RUNNER} +(?!sure|the|a |it )[a-z][\w:-]*"
_TOOLS = {
    "test": r"pytest|unittest|tox|nox|jest|vitest|mocha|playwright test|cypress run|bats|phpunit|pest"
    r"|rspec|ctest"
    r"|(?:cargo|go|deno|dotnet|swift|mix|mvn|gradlew?|flutter|dart) +(?:nextest|test)|node +--test"
    r"|(?:mvnw?|gradlew?|xcodebuild|artisan|rails|rake) +(?:clean +)?(?:test|verify|check)|k6 +run",
    "lint": r"ruff|flake8|pylint|eslint|biome|shellcheck|rubocop|golangci-lint|lint-imports|cargo +clippy"
    r"|go +vet",
    "types": r"mypy|pyright|tsc|phpstan|psalm",
    "other": r"curl|gh +pr +checks|gh +run +watch|mutmut|stryker|(?:cargo|go|dotnet|swift) +(?:build|check)",
}
_CHECKER = re.compile(
    r"(?<![\w.-])(?:"
    + "|".join(f"(?P<{kind}>{names})" for kind, names in _TOOLS.items())
    + rf"|(?P<script>{_SCRIPT}))(?![\w/-]|\.\w)(?P<arguments>[^`|&;>\n)]*)"
)
_SCRIPT_KINDS = {"test": "test", "e2e": "test", "lint": "lint", "type": "types", "mypy": "types"}
_QUOTED = re.compile(r"\b(?:echo|printf|grep|rg)\b(?: +-\w+)* +(?:\"[^\"\n]*\"|'[^'\n]*')")
_CODE = re.compile(r"```\w*(.*?)(?:```|\Z)|`([^`\n]+)`", re.DOTALL)
_PATH = re.compile(
    r"(?<!\S)(?:\./)?((?:[\w@*-][\w@*.-]*/[\w@*./-]*|[\w*-]+(?:\.[a-z]\w*)+|tests?|src)(?:::\S+)?)"
)
_TAKES_A_PATH = re.compile(
    r"(?<!\S)(?:-[cp]|--(?:config\S*|project|cov\S*|ignore\S*|deselect|exclude))[ =]\S+"
)
_LEAVES_OUT = re.compile(
    r"(?<!\S)(-k|-t|-run|--(?:deselect|ignore(?:-glob|-pattern)?|exclude|grep(?:-invert)?|filter|skip"
    r"|exit-zero"
    r"|testNamePattern|testPathIgnorePatterns|passWithNoTests|collect-only|list)|-m(?= +[\"']not))(?![\w-])"
)
_NEVER_FAILS = re.compile(
    r"\|\| *(?:true|exit 0|:)(?!\w)|-DskipTests|-Dmaven\.test\.skip| -x \w*[tT]est| -short\b|--no-run\b"
)
_STRICTNESS = re.compile(
    r"-D ?warnings|-Werror|-W error|--strict\b|-race\b|--all-targets|--max-warnings|fail.under"
)


class Check(NamedTuple):
    name: str
    kind: str
    arguments: str

    @property
    def targets(self) -> set[str]:
        """Empty if it checks everything."""
        return {path.rstrip("/") for path in _PATH.findall(_TAKES_A_PATH.sub("", self.arguments))}


def is_a_command(text: str) -> bool:
    return "`" in text or bool(_CHECKER.match(text)) or text.startswith(("echo ", "grep ", "test ", "true"))


def checks_in(text: str) -> list[Check]:
    """In its code or, if it has none, anywhere."""
    code = "\n".join(map("".join, _CODE.findall(text))) or text
    return list(_checks(_QUOTED.sub("", code.replace("\\\n", " "))))


def _checks(code: str) -> Iterator[Check]:
    for found in _CHECKER.finditer(code):
        kind = next(kind for kind in (*_TOOLS, "script") if found[kind])
        tool, *rest = found[kind].split()
        name = " ".join((tool, *rest[-1:]))
        if kind == "script":
            kind = next((known for word, known in _SCRIPT_KINDS.items() if word in name), kind)
        yield Check(name, kind, found["arguments"])


def lost_checks(before: str, after: str) -> list[str]:
    kept = {check.name for check in checks_in(after)}
    return list(dict.fromkeys(check.name for check in checks_in(before) if check.name not in kept))


def checks_less(before: str, after: str) -> bool:
    """A check gone with none in its place, run on fewer files or tests, or made unable to fail."""
    old, new = checks_in(before), checks_in(after)
    if not old or not is_a_command(after):
        return False
    if lost_checks(before, after) and not lost_checks(after, before):
        return True
    kinds = {check.kind for check in new}
    if any(check.kind == "test" for check in old) and not kinds & {"test", "script"}:
        return True
    if new and len(_NEVER_FAILS.findall(after)) > len(_NEVER_FAILS.findall(before)):
        return True
    is_the_same_tool = not lost_checks(before, after)
    if is_the_same_tool and set(_STRICTNESS.findall(before)) - set(_STRICTNESS.findall(after)):
        return True
    return any(
        _is_narrower([c for c in old if c.kind == kind], [c for c in new if c.kind == kind])
        for kind in ("test", "lint", "types")
    )


def _is_narrower(old: list[Check], new: list[Check]) -> bool:
    if not old or not new:
        return False
    left_out = [
        {flag for check in each for flag in _LEAVES_OUT.findall(check.arguments)} for each in (old, new)
    ]
    were, are = ({target for check in each for target in check.targets} for each in (old, new))
    if left_out[1] - left_out[0] and (are <= were or not were):
        return True
    if not all(check.targets for check in new):
        return False
    if not all(check.targets for check in old):
        # A script that is spelled out names the folder that it always checked, so that is no narrowing.
        is_deep = {c.name for c in old} == {c.name for c in new} and all("/" in path for path in are)
        return not left_out[0] and (is_deep or all("." in path or "::" in path for path in are))
    inside = all(any(f"{path}/".startswith((f"{was}/", f"{was}::")) for was in were) for path in are)
    return inside and not were <= are
