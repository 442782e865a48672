#!/usr/bin/python3 -IS
"""Has a helper answer the payload's network calls: with EPERM at first, and later by letting them through.

guard.py SECONDS PAYLOAD...
"""

import ctypes
import errno
import os
import struct
import sys
import time

ALLOW = 0x7FFF0000
NOTIFY = 0x7FC00000
CONTINUE = 1

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
context = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
for name in b"connect", b"sendto", b"sendmsg":
    seccomp.seccomp_rule_add_array(context, NOTIFY, seccomp.seccomp_syscall_resolve_name(name), 0, None)
if seccomp.seccomp_load(context):
    sys.exit("guard.py: the kernel does not take the filter")
calls = seccomp.seccomp_notify_fd(context)
if os.fork():
    os.execv(sys.argv[2], sys.argv[2:])

gives_up = time.monotonic() + int(sys.argv[1])
while True:
    call = ctypes.create_string_buffer(256)
    if seccomp.seccomp_notify_receive(calls, call) == 0:
        error, flags = (-errno.EPERM, 0) if time.monotonic() < gives_up else (0, CONTINUE)
        seccomp.seccomp_notify_respond(calls, ctypes.create_string_buffer(call[:8] + struct.pack("qiI", 0, error, flags)))
