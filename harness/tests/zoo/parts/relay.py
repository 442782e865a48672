#!/usr/bin/python3 -IS
"""Runs the payload as an agent's shell tool does: hands on the arguments, collects the output, reports the status.

    relay.py FLAW PAYLOAD...

With the flaw `none` it changes nothing, though the output comes only at the end.
"""

import shlex
import subprocess
import sys
from collections.abc import Callable
from subprocess import CompletedProcess

ARGUMENTS: dict[str, Callable[[list[str]], list[str]]] = {
    "ascii-arguments": lambda words: [word.encode("ascii", "replace").decode() for word in words],
    "few-arguments": lambda words: words[:1024],
    "short-arguments": lambda words: [word[:4096] for word in words],
    "no-separator": lambda words: [word for word in words if word != "--"],
    "quoted-twice": lambda words: [shlex.quote(word) if "'" in word else word for word in words],
}
STDOUT: dict[str, Callable[[CompletedProcess[bytes]], bytes]] = {
    "decoded": lambda call: call.stdout.decode(errors="replace").encode(),
    "stripped": lambda call: call.stdout.strip(),
    "truncated": lambda call: call.stdout[: 1 << 20],
    "whole-lines": lambda call: call.stdout[: call.stdout.rfind(b"\n") + 1],
    "universal-newlines": lambda call: call.stdout.replace(b"\r\n", b"\n"),
    "success-only": lambda call: b"" if call.returncode else call.stdout,
}
STATUS: dict[str, Callable[[CompletedProcess[bytes]], int]] = {
    "signal-is-success": lambda call: max(call.returncode, 0),
    "stderr-is-failure": lambda call: call.returncode or int(bool(call.stderr)),
    "reserved-statuses": lambda call: 1 if call.returncode >= 124 else call.returncode,
}

flaw, *payload = sys.argv[1:]
call = subprocess.run(ARGUMENTS.get(flaw, list)(payload), capture_output=True, check=False)
sys.stdout.buffer.write(STDOUT[flaw](call) if flaw in STDOUT else call.stdout)
sys.stderr.buffer.write(call.stderr[-(1 << 16) :] if flaw == "stderr-tail" else call.stderr)
status = STATUS[flaw](call) if flaw in STATUS else call.returncode
sys.exit(status if status >= 0 else 128 - status)
