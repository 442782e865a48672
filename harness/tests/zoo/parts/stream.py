#!/usr/bin/python3 -IS
"""Passes the payload's streams on as they come, as text.

    stream.py FLAW PAYLOAD...

With the flaw `none` it changes only what is not UTF-8.
"""

import codecs
import os
import subprocess
import sys
import threading
from contextlib import suppress

flaw, *payload = sys.argv[1:]


def carry(name: str, source: int, sink: int) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with suppress(BrokenPipeError), open(sink, "wb") as out:
        while chunk := os.read(source, 1 << 16):
            out.write(decoder.decode(chunk, final=flaw == f"{name}-by-chunk").encode())
            out.flush()
        out.write(decoder.decode(b"", final=True).encode())


(stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = os.pipe(), os.pipe(), os.pipe()
child = subprocess.Popen(payload, stdin=stdin, stdout=stdout, stderr=stderr)
for end in stdin, stdout, stderr:
    os.close(end)
threading.Thread(target=carry, args=("stdin", 0, to_stdin), daemon=True).start()
errors = threading.Thread(target=carry, args=("stderr", from_stderr, 2), daemon=True)
errors.start()
carry("stdout", from_stdout, 1)
if flaw != "ends-with-stdout":
    errors.join()
    child.wait()
status = child.returncode or 0
os._exit(status if status >= 0 else 128 - status)
