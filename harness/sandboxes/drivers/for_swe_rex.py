"""SWE-ReX's deployments: [BACKEND OPTIONS], such as modal and its configuration as JSON."""

import json
from tempfile import NamedTemporaryFile

from protocol import Create, Exec, Output, Session
from pydantic import TypeAdapter
from swerex.deployment.config import DeploymentConfig
from swerex.exceptions import CommandTimeoutError
from swerex.runtime.abstract import (
    Command,
    ReadFileRequest,
    UploadRequest,
    WriteFileRequest,
)


class Driver(Session):
    # The runtime serves one command at a time.
    features = ("stderr", "timeout", "files")

    def __init__(self, backend: str = "", options: str = "{}") -> None:
        config = TypeAdapter(DeploymentConfig).validate_python({"type": backend or "local"} | json.loads(options))
        self.deployment, self.is_hosted = config.get_deployment(), bool(backend)

    async def create(self, request: Create) -> str | None:
        await self.deployment.start()
        self.runtime = self.deployment.runtime
        self.place = {} if self.is_hosted else {"cwd": request.workspace, "env": request.env}
        return str((await self.runtime.execute(Command(command=["pwd"], **self.place))).stdout.strip())

    async def exec(self, request: Exec) -> Output:
        try:
            result = await self.runtime.execute(Command(command=request.argv, timeout=request.timeout_s, **self.place))
        except CommandTimeoutError:
            return Output(timed_out=True)
        return Output(result.exit_code, result.stdout, result.stderr)

    async def write(self, path: str, data: bytes) -> None:
        try:
            await self.runtime.write_file(WriteFileRequest(path=path, content=data.decode()))
        except UnicodeDecodeError:
            # `write_file` takes only text, and a guest must be given the probe.
            with NamedTemporaryFile() as file:
                file.write(data)
                file.flush()
                await self.runtime.upload(UploadRequest(source_path=file.name, target_path=path))

    async def read(self, path: str) -> bytes:
        return str((await self.runtime.read_file(ReadFileRequest(path=path))).content).encode()

    async def destroy(self) -> None:
        await self.deployment.stop()
