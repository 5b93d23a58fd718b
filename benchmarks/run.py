"""Measures the installed reviewtop beside a minimal Textual app, toolong, jq and a bare Python start.

The table goes to standard output and progress to standard error. A missed target is a result; the exit
status is 1 only if something could not be measured.
"""

import argparse
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import agents
import audit
import commands
import dashboard
import environments
import hosts
import report
import soak
import workloads
from trial import NotMeasured, Trial

MEASURES: dict[str, Callable[[Trial], list[report.Row]]] = {
    "first-frame": dashboard.first_frame,
    "first-frame-fleet": dashboard.first_frame_of_fleet,
    "append": dashboard.append,
    "append-heavy": dashboard.append_heavy,
    "idle": dashboard.idle,
    "dormant": dashboard.idle_among_dormant,
    "killed": agents.killed_executor,
    "transcripts": agents.many_transcripts,
    "host-change": hosts.change_there,
    "host-dead": hosts.dead_hosts,
    "host-idle": hosts.many_hosts,
    "status-json": commands.status_json,
    "status-line": commands.status_line,
    "why": commands.why_in_a_crowd,
    "audit": audit.audit,
    "scaling": commands.scaling,
    "soak": soak.soak,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(MEASURES)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="fewer repeats, and a tenth of the soak")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave workloads and journals in FOLDER")
    parser.add_argument(
        "--generate",
        nargs=2,
        metavar=("WORKLOAD", "FOLDER"),
        help=f"measure nothing, and write a project to profile on: {', '.join(workloads.NAMED)}",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in MEASURES]:
        parser.error(f"no measure named {unknown[0]}; choose from {', '.join(MEASURES)}")
    if arguments.generate and arguments.generate[0] not in workloads.NAMED:
        parser.error(f"choose a workload from {', '.join(workloads.NAMED)}")
    folder = Path(arguments.generate[1]) if arguments.generate else arguments.keep
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{folder} must be a new or empty folder")
    if sys.platform != "linux":
        parser.error("processes are observed through /proc, so this needs Linux")
    return arguments


def measure(names: list[str], folder: Path, quick: bool) -> int:
    setting = report.setting(quick)
    rows: list[report.Row] = []
    failed = False
    for name in names:
        started = time.monotonic()
        print(f"{name}…", end=" ", file=sys.stderr, flush=True)
        try:
            rows += MEASURES[name](Trial(folder / name, quick))
        except NotMeasured as error:
            failed = True
            print(f"NOT MEASURED: {error}", file=sys.stderr)
            rows.append(report.Row(name, "NOT MEASURED", str(error).splitlines()[0], "", False))
        print(f"{time.monotonic() - started:.0f} s", file=sys.stderr)
    print(f"{report.table(rows)}\n\n{setting}")
    return int(failed)


def main() -> int:
    arguments = parse_arguments()
    if not environments.inside_bench():
        environments.prepare()
        os.execv(environments.PYTHON, [str(environments.PYTHON), __file__, *sys.argv[1:]])
    for number in (signal.SIGTERM, signal.SIGHUP):
        # As an exception, so that every child is ended on the way out.
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    if arguments.generate:
        name, folder = arguments.generate
        project = workloads.NAMED[name](Path(folder).resolve())
        print(f"Its heartbeats are fresh with: reviewtop {project} --now {workloads.timestamp(time.time())}")
        return 0
    with TemporaryDirectory(prefix="reviewtop-bench-") as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        return measure(list(dict.fromkeys(arguments.names or MEASURES)), folder, arguments.quick)


if __name__ == "__main__":
    sys.exit(main())
