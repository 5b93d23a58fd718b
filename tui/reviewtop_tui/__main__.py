"""The one console script."""

import io
import sys
from typing import TYPE_CHECKING

from reviewtop.io import garbage

if TYPE_CHECKING:
    from reviewtop.cli.context import Context


class _Screens:
    """No command needs the dashboard, which is slow to import."""

    def live(self, context: "Context", read_only: bool, beat: bool) -> int:
        from reviewtop_tui import launch

        return launch.live(context, read_only, beat)

    def demo(self, read_only: bool) -> int:
        from reviewtop_tui import launch

        return launch.demo(read_only)


def main() -> int:
    garbage.put_off()
    from reviewtop.cli import main as cli

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_status = cli.main(sys.argv[1:], _Screens())
    garbage.resume()  # the interpreter searches on its way out
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
