"""Inspect's sandbox environments: [BACKEND [CONFIG]], such as docker and its compose file."""

from inspect_ai.util._sandbox.registry import registry_find_sandboxenv
from protocol import Create, Exec, Output, Session

TASK = "sandproof"


class Driver(Session):
    features = ("stdin", "stderr", "timeout", "files", "concurrent")
    output_limit = 10 << 20

    def __init__(self, backend: str = "local", config: str | None = None) -> None:
        self.kind, self.config = registry_find_sandboxenv(backend), config

    async def create(self, request: Create) -> str:
        await self.kind.task_init(TASK, self.config)
        self.environments = await self.kind.sample_init(TASK, self.config, {})
        self.sandbox = self.environments["default"]
        return str((await self.sandbox.exec(["pwd"])).stdout.strip())

    async def exec(self, request: Exec) -> Output:
        try:
            result = await self.sandbox.exec(request.argv, input=request.stdin, timeout=request.timeout_s)
        except TimeoutError:
            return Output(timed_out=True)
        return Output(result.returncode, result.stdout, result.stderr)

    async def write(self, path: str, data: bytes) -> None:
        await self.sandbox.write_file(path, data)

    async def read(self, path: str) -> bytes:
        return bytes(await self.sandbox.read_file(path, text=False))

    async def destroy(self) -> None:
        await self.kind.sample_cleanup(TASK, self.config, self.environments, False)
        await self.kind.task_cleanup(TASK, self.config, True)
