"""Runs git so that it reads the repository asked for, fetches nothing and starts no program of its own."""

import os
from collections.abc import Sequence
from pathlib import Path

from reviewtop.model.errors import ReviewtopError
from reviewtop.model.text import one_line

TIMEOUT_SECONDS = 20
# A repository's settings can run programs, and change what git prints. These put each such one back.
_SETTINGS = (
    "core.fsmonitor=false",
    "core.bigFileThreshold=8m",  # a larger file is not compared line by line
    "diff.autoRefreshIndex=false",
    "diff.context=3",
    "diff.interHunkContext=0",
    "diff.algorithm=myers",
    "i18n.logOutputEncoding=UTF-8",
    "log.diffMerges=separate",  # remerge runs the merge drivers
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
)
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # for a git that would fetch a partial clone's objects all the same
}
# Where git is installed, and its user's settings. Any other variable, such as the GIT_DIR that a hook passes
# on, may send it to another repository or change what it reads.
_INHERITED = ("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_PYTHON_", "GIT_TEST_")
_NO_SUCH_COMMAND = 127


class GitUnavailable(ReviewtopError):
    """The message says why, in a few words."""


def run_git(root: Path, arguments: Sequence[str], fine: Sequence[int], feed: Sequence[str]) -> bytes:
    """Its output. Raises `GitUnavailable` unless its exit status is `fine`."""
    # Imported late, as it is slow. Quiet, or the import itself fails where git is not installed.
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    import git

    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    # Without a ceiling, git passes over a damaged repository and answers for the one around it.
    environment = _ENVIRONMENT | {"GIT_CEILING_DIRECTORIES": str(root.parent)}
    # A feed is a few ids, far less than a pipe holds.
    reading, writing = os.pipe()
    with open(writing, "w") as pipe:
        pipe.writelines(f"{line}\n" for line in feed)
    try:
        status, output, errors = git.Git().execute(
            [*_unsetting(environment), "git", "-C", str(root), *settings, *arguments],
            istream=reading,
            env=environment,
            kill_after_timeout=TIMEOUT_SECONDS,
            with_exceptions=False,
            with_extended_output=True,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
        )
    except (git.GitCommandNotFound, OSError):
        status, output, errors = _NO_SUCH_COMMAND, b"", ""
    finally:
        os.close(reading)
    if status not in fine:
        raise GitUnavailable("git is not installed" if status == _NO_SUCH_COMMAND else _reason(errors))
    return bytes(output)


def _unsetting(ours: dict[str, str]) -> list[str]:
    """A prefix to the command, since GitPython can only add to the environment."""
    names = [name for name in os.environ if name.startswith("GIT_") and not name.startswith(_INHERITED)]
    options = [word for name in names if name not in ours for word in ("-u", name)]
    return ["env", *options] if options else []


def _reason(errors: str) -> str:
    if errors.startswith("Timeout"):
        return f"no answer in {TIMEOUT_SECONDS}s"
    lines = errors.split("\n")
    fatal = next((line for line in lines if line.startswith("fatal: ")), lines[0])
    return one_line(fatal.removeprefix("fatal: ")) or "it failed"
