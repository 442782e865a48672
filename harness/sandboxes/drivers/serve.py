"""Speaks the driver protocol for a file that has a `Driver` class: serve.py FILE [ARGUMENT]..."""

import asyncio
import base64
import contextlib
import gc
import json
import os
import runpy
import sys
from typing import Any, BinaryIO

from protocol import Create, ErrorKind, Exec, Rejected, Session

KINDS: dict[type[Exception], ErrorKind] = {
    FileNotFoundError: "missing",
    PermissionError: "refused",
    NotImplementedError: "unsupported",
    ConnectionError: "transport",
}


def encode(data: bytes | str) -> str:
    return base64.b64encode(data.encode(errors="surrogateescape") if isinstance(data, str) else data).decode()


async def perform(kind: type[Session], sessions: dict[str, Session], request: dict[str, Any]) -> dict[str, object]:
    if request["op"] == "hello":
        return {"protocol": 1, "features": kind.features, "output_limit": kind.output_limit}
    if request["op"] == "create":
        session = sessions[request["session"]] = kind(*sys.argv[2:])
        keys = ("root", "workspace", "readonly", "env", "policy")
        try:
            return {"folder": await session.create(Create(*(request[key] for key in keys)))}
        except Exception:
            # No `destroy` follows an error, and half a session may be a machine that is paid for.
            with contextlib.suppress(Exception):
                await session.destroy()
            raise
    session = sessions[request["session"]]
    if request["op"] == "exec":
        stdin, timeout_s = base64.b64decode(request["stdin"]), request["timeout_ms"] // 1000
        output = await session.exec(Exec(request["argv"], request["shell"], stdin, timeout_s))
        return vars(output) | {"stdout": encode(output.stdout), "stderr": encode(output.stderr)}
    if request["op"] == "read":
        return {"data": encode(await session.read(request["path"]))}
    if request["op"] == "write":
        await session.write(request["path"], base64.b64decode(request["data"]))
    else:
        await session.destroy()
    return {}


async def serve(kind: type[Session], requests: BinaryIO, replies: BinaryIO) -> None:
    sessions: dict[str, Session] = {}

    async def answer(request: dict[str, Any]) -> None:
        reply: dict[str, object]
        try:
            reply = {"ok": await perform(kind, sessions, request)}
        except Rejected as error:
            reply = {"error": str(error), "kind": error.kind}
        except Exception as error:  # noqa: BLE001
            known = (name for cause, name in KINDS.items() if isinstance(error, cause))
            reply = {"error": f"{type(error).__name__}: {error}", "kind": next(known, None)}
        replies.write(json.dumps({"id": request["id"]} | reply).encode() + b"\n")
        replies.flush()

    tasks = []
    while line := await asyncio.to_thread(requests.readline):
        tasks.append(asyncio.create_task(answer(json.loads(line))))
    # Unloading an SDK takes long, and a request that is still open has nobody left to hear its answer.
    os._exit(0)


def main() -> None:
    # Several SDKs hand their own standard streams to the payload, or print on them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull) as null:
        os.dup2(null.fileno(), 0)
    os.dup2(2, 1)
    # Each trial loads the SDK anew, and the collector would take a third of that time.
    gc.disable()
    asyncio.run(serve(runpy.run_path(sys.argv[1])["Driver"], requests, replies))


if __name__ == "__main__":
    main()
