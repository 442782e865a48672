"""The OpenAI Agents SDK's sandbox clients: [BACKEND OPTIONS], such as E2B and its options as JSON."""

import importlib
import json
from io import BytesIO
from pathlib import Path

from agents.sandbox import Manifest
from agents.sandbox.errors import ExecTimeoutError, ExecTransportError
from agents.sandbox.sandboxes.unix_local import UnixLocalSandboxClient
from protocol import Create, Exec, Output, Rejected, Session


class Driver(Session):
    features = ("bytes", "stderr", "timeout", "files", "concurrent")

    def __init__(self, backend: str = "", options: str = "{}") -> None:
        self.backend, self.options = backend, json.loads(options)

    async def create(self, request: Create) -> str:
        if self.backend:
            hosted = importlib.import_module("agents.extensions.sandbox")
            self.client = getattr(hosted, f"{self.backend}SandboxClient")()
            options = getattr(hosted, f"{self.backend}SandboxClientOptions")(**self.options)
            self.session = await self.client.create(options=options)
        else:
            self.client = UnixLocalSandboxClient()
            self.session = await self.client.create(manifest=Manifest(root=request.workspace))
        await self.session.start()
        return str(self.session.state.manifest.root)

    async def exec(self, request: Exec) -> Output:
        try:
            result = await self.session.exec(*request.argv, shell=False, timeout=request.timeout_s)
        except ExecTimeoutError:
            return Output(timed_out=True)
        except ExecTransportError as error:
            raise Rejected(error, "transport") from error
        return Output(result.exit_code, result.stdout, result.stderr)

    async def write(self, path: str, data: bytes) -> None:
        await self.session.write(Path(path), BytesIO(data))

    async def read(self, path: str) -> bytes:
        with await self.session.read(Path(path)) as stream:
            return bytes(stream.read())

    async def destroy(self) -> None:
        await self.session.aclose()
        await self.client.delete(self.session)
