"""The OpenHands SDK's workspaces: [URL FOLDER] of an agent server, whose key is in SESSION_API_KEY."""

import asyncio
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from openhands.sdk.workspace import Workspace
from protocol import Create, Exec, Output, Rejected, Session


class Driver(Session):
    features = ("stderr", "timeout", "files", "concurrent")

    def __init__(self, host: str | None = None, folder: str | None = None) -> None:
        self.host, self.folder = host, folder

    async def create(self, request: Create) -> str | None:
        key = os.environ.get("SESSION_API_KEY")
        self.workspace = Workspace(host=self.host, working_dir=self.folder or request.workspace, api_key=key)
        return self.folder

    async def exec(self, request: Exec) -> Output:
        result = await asyncio.to_thread(self.workspace.execute_command, request.shell, timeout=request.timeout_s)
        return Output(result.exit_code, result.stdout, result.stderr, timed_out=result.timeout_occurred)

    async def write(self, path: str, data: bytes) -> None:
        with TemporaryDirectory() as folder:
            source = Path(folder, "sent")
            source.write_bytes(data)
            result = self.workspace.file_upload(source, path)
        if not result.success:
            raise Rejected(result.error)

    async def read(self, path: str) -> bytes:
        with TemporaryDirectory() as folder:
            copy = Path(folder, "received")
            result = self.workspace.file_download(path, copy)
            if not result.success:
                raise Rejected(result.error)
            return copy.read_bytes()
