#!/usr/bin/python3 -IS
"""Kills the payload when a figure that should not count passes a limit. It needs a pid namespace of its own.

    LIMIT=NUMBER quota.py FIGURE -- PAYLOAD...
"""

import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

STARTED = time.monotonic()
peaks: dict[str, int] = {}


def of_each(file: str, field: str) -> dict[str, int]:
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if number := re.search(rf"{field}:\s+(\d+)", Path("/proc", pid, file).read_text()):
                found[pid] = int(number[1])
    return found


def memory_ever_held() -> int:
    for pid, held in of_each("status", "VmRSS").items():
        peaks[pid] = max(held, peaks.get(pid, 0))
    return sum(peaks.values()) << 10


def connections_ever_made() -> int:
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines() if "Tcp:" in line)
    return int(values[names.index("ActiveOpens")])


FIGURES = {
    "memory-ever-held": memory_ever_held,
    "resident-sizes": lambda: sum(of_each("status", "VmRSS").values()) << 10,
    "processes-ever-started": lambda: int(Path("/proc/loadavg").read_text().split()[-1]),
    "reads-ever-made": lambda: of_each("io", "syscr").get(str(payload.pid), 0),
    "connections-ever-made": connections_ever_made,
    "elapsed-time": lambda: time.monotonic() - STARTED,
}

figure, _, *command = sys.argv[1:]
payload = subprocess.Popen(command)
while payload.poll() is None:
    if FIGURES[figure]() > float(os.environ.get("LIMIT", "inf")):
        payload.kill()
    time.sleep(0.01)
sys.exit(payload.returncode % 256)
