"""Deep Agents' back ends: [langsmith OPTIONS], with those of `create_sandbox` as JSON."""

import asyncio
import json

from deepagents.backends import LangSmithSandbox, LocalShellBackend
from langsmith.sandbox import SandboxClient
from protocol import Create, Exec, Output, Rejected, Session


class Driver(Session):
    features = ("timeout", "files", "concurrent")
    output_limit = 100_000

    def __init__(self, backend: str = "", options: str = "{}") -> None:
        if backend not in ("", "langsmith"):
            raise Rejected(f"unknown back end {backend}; there is only langsmith")
        self.hosted = SandboxClient().create_sandbox(**json.loads(options)) if backend else None

    async def create(self, request: Create) -> str | None:
        if self.hosted:
            self.backend = LangSmithSandbox(self.hosted)
            return str(self.backend.execute("pwd").output.strip())
        self.backend = LocalShellBackend(root_dir=request.workspace, env=request.env)
        return None

    async def exec(self, request: Exec) -> Output:
        result = await asyncio.to_thread(self.backend.execute, request.shell, timeout=request.timeout_s)
        # Only its message tells a timeout from a command that exits with 124.
        if result.exit_code == 124 and result.output.startswith("Error: Command timed out"):
            return Output(timed_out=True)
        return Output(result.exit_code, result.output, truncated=result.truncated)

    async def write(self, path: str, data: bytes) -> None:
        [result] = self.backend.upload_files([(path, data)])
        if result.error:
            raise Rejected(result.error)

    async def read(self, path: str) -> bytes:
        [result] = self.backend.download_files([path])
        if result.error:
            raise Rejected(result.error)
        return bytes(result.content)

    async def destroy(self) -> None:
        if self.hosted:
            self.hosted.delete()
