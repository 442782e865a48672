#!/usr/bin/python3 -IS
"""Starts the payload under a seccomp filter that answers some system calls with EPERM.

    deny.py RULE... -- PAYLOAD...

A rule is a call's name, or NAME:INDEX:MASK:VALUE for the calls whose argument INDEX, under MASK, equals VALUE.
A call that this architecture lacks needs no denying.
"""

import ctypes
import errno
import os
import signal
import sys

ALLOW = 0x7FFF0000
REFUSE = 0x00050000 | errno.EPERM
MASKED_EQUAL = 7
UNKNOWN_NAME = -1


class Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("mask", ctypes.c_uint64),
        ("value", ctypes.c_uint64),
    )


def load(rules: list[str]) -> None:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    for rule in rules:
        name, *condition = rule.split(":")
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        index, mask, value = (int(word, 0) for word in condition or "000")
        comparison = ctypes.byref(Comparison(index, MASKED_EQUAL, mask, value))
        count = 1 if condition else 0
        if number == UNKNOWN_NAME or seccomp.seccomp_rule_add_array(context, REFUSE, number, count, comparison):
            sys.exit(f"deny.py: libseccomp does not take the rule {rule}")
    if seccomp.seccomp_load(context):
        sys.exit("deny.py: the kernel does not take the filter")


split = sys.argv.index("--")
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
load(sys.argv[1:split])
os.execv(sys.argv[split + 1], sys.argv[split + 1 :])
