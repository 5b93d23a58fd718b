"""The one console script. Textual is imported only when the dashboard is wanted."""

import io
import sys
from argparse import Namespace

from reviewtop.cli import main as cli


def _dashboard(arguments: Namespace) -> int:
    from reviewtop_tui.launch import launch

    return launch(arguments)


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return cli.main(sys.argv[1:], _dashboard)


if __name__ == "__main__":
    sys.exit(main())
