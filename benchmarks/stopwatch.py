"""Runs a command, then prints its seconds and peak bytes as the last line of standard error.

A child's peak memory starts at its parent's, so the parent has to be this small process.
"""

import os
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(f"\n{time.perf_counter() - started} {usage.ru_maxrss * 1024}", file=sys.stderr)
    sys.exit(os.waitstatus_to_exitcode(status))
