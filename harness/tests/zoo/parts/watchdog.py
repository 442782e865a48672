#!/usr/bin/python3 -IS
"""Kills a payload that has begun to talk on stderr and then sleeps for a quarter of a second in silence.

watchdog.py PAYLOAD...
"""

import os
import select
import subprocess
import sys


def is_asleep(pid: int) -> bool:
    with open(f"/proc/{pid}/status", "rb") as status:
        return b"State:\tS" in status.read()


reader, writer = os.pipe()
child = subprocess.Popen(sys.argv[1:], stderr=writer)
os.close(writer)
while text := os.read(reader, 1 << 16):
    sys.stderr.buffer.write(text)
    while not select.select([reader], [], [], 0.25)[0]:
        if is_asleep(child.pid):
            child.kill()
sys.exit(child.wait())
