"""The one console script."""

import io
import sys

from reviewtop.cli import main as cli
from reviewtop_tui import launch


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return cli.main(sys.argv[1:], launch)


if __name__ == "__main__":
    sys.exit(main())
