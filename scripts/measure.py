"""Time and peak memory of one `reefsled` command, for the benchmarks. Linux only."""

from __future__ import annotations

import re
import subprocess
import sys
import time
from dataclasses import dataclass

# The child reports its own high-water mark: rusage would start from this process's size.
_CHILD = (
    "import atexit, runpy, sys;"
    "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()));"
    "runpy.run_module('reefsled', run_name='__main__')"
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def measure_command(*arguments: object) -> Cost:
    start = time.perf_counter()
    command = [sys.executable, "-c", _CHILD, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    return Cost(seconds, int(re.findall(r"VmHWM:\s*(\d+)", done.stderr)[-1]) * 1024 / 1e6)
