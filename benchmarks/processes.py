"""Timing a whole process."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile


def measure(command, runs=1, folder=None):
    """The median run's seconds, peak megabytes and output. Linux only."""
    return sorted(_once(command, folder) for _ in range(runs))[runs // 2]


def _once(command, folder):
    with TemporaryFile("w+") as out:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=subprocess.DEVNULL, cwd=folder)
        # The usage that wait() reports would include this process's own memory at the fork.
        while process.poll() is None:
            with suppress(OSError, IndexError):
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        if process.returncode == 2:
            raise SystemExit(f"{command} was refused")
        out.seek(0)
        return seconds, peak / 1e3, out.read()
