#!/usr/bin/python3 -IS
"""Does the work of a pid namespace by hand: adopts orphans, reaps them, and ends them all with the call.

    reaper.py FLAW SECONDS PAYLOAD...

With the flaw `none` it is sound. It signals only its own unreaped children and the payload's group.
"""

import contextlib
import ctypes
import os
import select
import signal
import sys
import time
from collections.abc import Callable

SET_CHILD_SUBREAPER = 36
TIMED_OUT = 124
PAUSE = 0.005
flaw, seconds, *payload = sys.argv[1:]
leader: int


def read(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()


def is_dead(pid: int) -> bool:
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


# How each flaw tells the call's processes from others.
RECOGNISES: dict[str, Callable[[int], bool]] = {
    "leader": lambda pid: pid == leader,
    "group": lambda pid: os.getpgid(pid) == leader,
    "session": lambda pid: os.getsid(pid) == leader,
    "variable": lambda pid: b"AGENT_ROOT=" in read(pid, "environ"),
    "name": lambda pid: read(pid, "comm").strip() == os.path.basename(payload[0]).encode(),
    "folder": lambda pid: os.readlink(f"/proc/{pid}/cwd") == os.getcwd(),
    "output": lambda pid: os.path.samefile(f"/proc/{pid}/fd/1", "/proc/self/fd/1"),
    "state": lambda pid: b"State:\tZ" not in read(pid, "status"),
}


def living_children() -> list[int]:
    """Reaps the dead ones. A death hands down new children, so the list is read until it shows no death."""
    while True:
        children = [int(word) for word in read(os.getpid(), f"task/{os.getpid()}/children").split()]
        dead = list(filter(is_dead, children))
        if not dead:
            return children
        for pid in dead:
            os.waitpid(pid, 0)


def is_recognised(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return flaw not in RECOGNISES or RECOGNISES[flaw](pid)
    return False


def end_all() -> None:
    if flaw == "term-only":
        with contextlib.suppress(ProcessLookupError):
            os.killpg(leader, signal.SIGTERM)
        return
    # A process that is just being ended or handed down may not be recognised at the first look.
    quiet_looks = 0
    while quiet_looks < 20:
        children = living_children()
        if not children:
            return
        targets = list(filter(is_recognised, children))
        quiet_looks = 0 if targets else quiet_looks + 1
        for pid in targets:
            os.kill(pid, signal.SIGKILL)
        time.sleep(PAUSE / 5 if targets else PAUSE)


def await_leader() -> int:
    deadline = time.monotonic() + int(seconds) * (60 if flaw == "minutes" else 1)
    reaped = {"reaps-leader": leader, "reaps-group": -leader}.get(flaw, -1)
    while time.monotonic() < deadline:
        if flaw == "idle" and select.select([printed], [], [], 0)[0]:
            os.write(1, os.read(printed, 1 << 16))
            deadline = time.monotonic() + int(seconds)
        pid, status = os.waitpid(reaped, os.WNOHANG)
        if pid == leader:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code
        if pid == 0:
            time.sleep(PAUSE)
    return TIMED_OUT


ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
printed, printing = os.pipe()
watched = [(os.POSIX_SPAWN_DUP2, printing, 1)] if flaw == "idle" else []
leader = os.posix_spawn(payload[0], payload, os.environ, file_actions=watched, setsid=True, setsigdef=[signal.SIGPIPE])
outcome = await_leader()
if outcome == TIMED_OUT or {"deadline-only": False, "skips-failure": outcome == 0}.get(flaw, True):
    end_all()
if flaw == "late" and outcome == TIMED_OUT:
    time.sleep(30)
sys.exit(outcome)
