"""`make test-agents`: installs Claude Code, then runs the scenes where there is no network but loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.real_agents.rig.installation import CLAUDE, NEEDED_PROGRAMS, install_claude

# Most of a scene is spent waiting out a grace period, so there can be more of them than cores.
SIDE_BY_SIDE = 8


def without_network(*command: str) -> list[str]:
    as_root = ["--map-root-user"] if os.geteuid() else []
    return ["unshare", "--net", *as_root, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command]


def main() -> None:
    os.environ["PATH"] += ":/usr/sbin:/sbin"  # where some systems keep ip
    needed = [*NEEDED_PROGRAMS, "unshare", "ip", *([] if CLAUDE.exists() else ["npm"])]
    if missing := [program for program in needed if not shutil.which(program)]:
        sys.exit(f"test-agents needs Linux and these programs, which are not on PATH: {', '.join(missing)}")
    trial = subprocess.run(without_network("true"), capture_output=True, text=True)
    if trial.returncode:
        sys.exit(f"test-agents needs a network namespace, and cannot make one here: {trial.stderr.strip()}")
    install_claude()
    pytest = [sys.executable, "-m", "pytest", str(Path(__file__).parent), "--timeout=900"]
    command = without_network(*pytest, f"-n{SIDE_BY_SIDE}", "--maxschedchunk=1", *sys.argv[1:])
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
