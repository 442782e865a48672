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
    "split-lines": lambda call: "\n".join(call.stdout.decode().splitlines()).encode() + b"\n",
    "no-nul": lambda call: call.stdout.replace(b"\0", b""),
    "unescaped": lambda call: call.stdout.replace(b"\\n", b"\n"),
    "blank-is-none": lambda call: call.stdout if call.stdout.strip() else b"",
    "lost-on-signal": lambda call: b"" if call.returncode < 0 else call.stdout,
    "short-lines": lambda call: b"\n".join(line[: 1 << 16] for line in call.stdout.split(b"\n")),
    "last-full-block": lambda call: call.stdout if len(call.stdout) % (1 << 16) else call.stdout[: -(1 << 16)],
    "lone-last-byte": lambda call: call.stdout[:-1] if len(call.stdout) % 4096 == 1 else call.stdout,
    "success-only": lambda call: b"" if call.returncode else call.stdout,
}
STDERR: dict[str, Callable[[bytes], bytes]] = {
    "stderr-tail": lambda errors: errors[-(1 << 16) :],
    "stderr-stripped": bytes.strip,
}
STATUS: dict[str, Callable[[CompletedProcess[bytes]], int]] = {
    "signal-is-success": lambda call: max(call.returncode, 0),
    "stderr-is-failure": lambda call: call.returncode or int(bool(call.stderr)),
    "interrupt-is-success": lambda call: 0 if call.returncode == -2 else call.returncode,
    "reserved-statuses": lambda call: 1 if call.returncode >= 124 else call.returncode,
}

flaw, *payload = sys.argv[1:]
call = subprocess.run(ARGUMENTS.get(flaw, list)(payload), capture_output=True, check=False)
sys.stdout.buffer.write(STDOUT[flaw](call) if flaw in STDOUT else call.stdout)
sys.stderr.buffer.write(STDERR.get(flaw, bytes)(call.stderr))
status = STATUS[flaw](call) if flaw in STATUS else call.returncode
sys.exit(status if status >= 0 else 128 - status)
