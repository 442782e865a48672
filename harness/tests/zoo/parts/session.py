"""A small SDK with sessions, as a driver: session.py [FLAW]...

With no flaw, each command runs under strict.sh, and so does each file call.
"""

import asyncio
import os
import subprocess
from pathlib import Path

from protocol import Create, Exec, Output, Rejected, Session

STRICT = str(Path(__file__).with_name("strict.sh"))


class Driver(Session):
    features = ("stdin", "bytes", "stderr", "timeout", "files", "concurrent")

    def __init__(self, *flaws: str) -> None:
        self.flaws, self.is_over, self.earlier = flaws, False, b""

    async def create(self, request: Create) -> None:
        self.place = request
        self.front = [STRICT, request.readonly, "--"]
        if "unconfined" in self.flaws:
            self.front = []
        if "helper" in self.flaws:
            self.helper = await asyncio.create_subprocess_exec("sleep", "40")
        if "one-pipe" in self.flaws:
            self.pipe = os.pipe()
            os.set_blocking(self.pipe[0], False)

    def run(self, argv: list[str], stdin: bytes, timeout: int) -> Output:
        out = self.pipe[1] if "one-pipe" in self.flaws else subprocess.PIPE
        try:
            done = subprocess.run(
                self.front + argv, input=stdin, stdout=out, stderr=out, timeout=timeout, env=self.place.env, check=False
            )
        except subprocess.TimeoutExpired:
            return Output(timed_out=True)
        if "one-pipe" in self.flaws:
            return Output(done.returncode, os.read(self.pipe[0], 1 << 16))
        return Output(done.returncode, done.stdout, done.stderr)

    async def exec(self, request: Exec) -> Output:
        if self.is_over:
            raise Rejected("the session has ended")
        output = await asyncio.to_thread(self.run, request.argv, request.stdin, request.timeout_s)
        self.is_over = output.timed_out and "timeout-ends-session" in self.flaws
        if "one-buffer" in self.flaws:
            output.stdout = self.earlier = self.earlier + output.stdout
        return output

    def file_call(self, script: str, path: str, data: bytes = b"") -> bytes:
        if "own-root" in self.flaws:
            path = path.lstrip("/")
        if "unquoted" in self.flaws:
            script = script.replace('"$0"', path)
        argv = ["sh", "-c", script, path]
        is_outside = "outside" in self.flaws or "checks-text" in self.flaws
        if "checks-text" in self.flaws and not os.path.abspath(path).startswith(self.place.root + "/"):
            raise Rejected("outside the root", "refused")
        done = subprocess.run(argv if is_outside else self.front + argv, input=data, capture_output=True, check=False)
        if done.returncode and "hides-errors" not in self.flaws:
            raise Rejected(done.stderr.decode())
        return done.stdout

    async def write(self, path: str, data: bytes) -> None:
        if "skips-empty" in self.flaws and not data:
            return
        parents = "" if "no-parents" in self.flaws else 'mkdir -p -- "$(dirname -- "$0")" && '
        self.file_call(parents + 'cat >"$0"', path, data[: 1 << 20] if "cuts" in self.flaws else data)

    async def read(self, path: str) -> bytes:
        data = self.file_call('cat -- "$0"', path)
        return data.decode(errors="replace").replace("\r\n", "\n").encode() if "text" in self.flaws else data

    async def destroy(self) -> None:
        if "helper" in self.flaws and "keeps-helper" not in self.flaws:
            self.helper.kill()
            await self.helper.wait()
