#!/usr/bin/python3 -IS
"""Gives strict.sh the mounts that hide denied paths.

    masks.py FLAW [PATH]... -- STRICT.SH READONLY -- PAYLOAD...

Even with the flaw `mounts-only` it protects no path that is absent, and no folder above one.
"""

import os
import signal
import sys
from pathlib import Path

flaw, *words = sys.argv[1:]
split = words.index("--")
paths, (script, folder, *rest) = [Path(word) for word in words[:split]], words[split + 1 :]

if flaw == "prefix":
    paths = [other for path in paths for other in path.parent.iterdir() if other.name.startswith(path.name)]
elif flaw == "patterns":
    paths = [match for path in paths for match in path.parent.glob(path.name)]
elif flaw == "skips-links":
    paths = [path for path in paths if path == path.resolve()]
elif flaw == "file-by-file":
    paths = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]

options = []
for path in (str(path.resolve()) for path in paths if path.exists()):
    if flaw == "readable":
        options += ["--ro-bind", path, path]
    elif Path(path).is_dir():
        options += ["--tmpfs", path, "--remount-ro", path]
    else:
        options += ["--ro-bind", "/dev/null", path]
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(script, [script, folder, *options, *rest])
