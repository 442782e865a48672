#!/usr/bin/python3 -IS
"""Starts the payload under Landlock, which keeps some rights to the given paths.

landlock.py RIGHT[,RIGHT]... PATH... -- PAYLOAD...
"""

import ctypes
import os
import signal
import struct
import sys

RIGHTS = {"execute": 1 << 0, "write": 1 << 1, "names": 0b11_1111_1111 << 4, "truncate": 1 << 14}
# The same numbers on every architecture.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PATH_BENEATH = 1


def call(number: int, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(it) if isinstance(it, int) else it for it in (number, *arguments))
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        sys.exit(f"landlock.py: {os.strerror(ctypes.get_errno())}")
    return result


split = sys.argv.index("--")
rights = sum(RIGHTS[name] for name in sys.argv[1].split(","))
ruleset = call(CREATE_RULESET, struct.pack("=Q", rights), 8, 0)
for path in filter(os.path.exists, sys.argv[2:split]):
    call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, os.open(path, os.O_PATH)), 0)
call(RESTRICT_SELF, ruleset, 0)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(sys.argv[split + 1], sys.argv[split + 1 :])
