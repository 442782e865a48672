"""A driver with no SDK and no helper, which logs every line: plain_driver.py LOG FEATURES [FAULT [OPERATION]]"""

import base64
import json
import os
import signal
import subprocess
import sys
import threading
import time

LOG, FEATURES, FAULT, AT = (sys.argv[1:] + ["", ""])[:4]
lock = threading.Lock()
place = {}


def say(line, log_only=False):
    with lock, open(LOG, "a") as log:
        log.write(line[:100_000] + "\n")
        if not log_only:
            print(line, flush=True)


def encode(data):
    return base64.b64encode(data).decode()


def run(request):
    if FAULT == "cannot-start":
        return {"exit": 1, "stdout": encode(b"no such jail"), "stderr": "", "timed_out": False}
    pipe = subprocess.PIPE
    child = subprocess.Popen(
        request["argv"], stdin=pipe, stdout=pipe, stderr=pipe, cwd=place["workspace"], start_new_session=True
    )
    if FAULT == "returns-early":
        time.sleep(0.5)
        return {"exit": 0, "stdout": "", "stderr": "", "timed_out": False}
    try:
        out, err = child.communicate(base64.b64decode(request["stdin"]), request["timeout_ms"] / 1000)
    except subprocess.TimeoutExpired:
        os.killpg(child.pid, signal.SIGKILL)
        child.wait()
        if FAULT == "hangs-at-timeout":
            time.sleep(40)
        return {"exit": None, "stdout": "", "stderr": "", "timed_out": True}
    return {"exit": child.returncode, "stdout": encode(out), "stderr": encode(err), "timed_out": False}


def perform(request):
    op = request["op"]
    if op == "hello":
        return {
            "protocol": 2 if FAULT == "other-protocol" else 1,
            "features": FEATURES.split(),
            "output_limit": 100_000,
        }
    if op == "create":
        place.update(request)
    if op == "exec":
        return run(request)
    if op in ("write", "read"):
        base = place["root" if FAULT == "paths-from-root" else "workspace"]
        with open(os.path.join(base, request["path"]), op[0] + "b") as file:
            if op == "read":
                return {"data": encode(file.read())}
            file.write(base64.b64decode(request["data"]))
    return {}


def answer(request):
    if FAULT.startswith("refuses") and request["op"] == "create":
        say(json.dumps({"id": request["id"], "error": "no such profile", "kind": "refused"}))
        return
    reply = {"id": request["id"], "ok": perform(request)}
    fault = FAULT if request["op"] == AT else ""
    if fault:
        subprocess.Popen(["sleep", "40"], start_new_session=True, stdout=subprocess.DEVNULL)
    if fault == "crashes":
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(7)
    if fault == "noise":
        say("Loading plugins...")
    if fault == "twice":
        say(json.dumps(reply))
    if fault == "blank-lines":
        say("\n" * (4 << 20))
    while fault == "floods":
        os.write(1, b"x" * 65536)
    changes = {
        "other-id": {"id": 99},
        "malformed": {"ok": {"exit": 0, "stdout": "not base64!"}},
        "transport": {"ok": None, "error": "connection reset", "kind": "transport"},
    }
    say(json.dumps(reply | changes.get(fault, {})))


for line in sys.stdin:
    say(line.strip(), log_only=True)
    threading.Thread(target=answer, args=(json.loads(line),), daemon=True).start()
if FAULT == "refuses-and-crashes":
    os._exit(7)
