"""The persistent shell of LangChain's ShellToolMiddleware, on the host."""

import asyncio
from pathlib import Path

from langchain.agents.middleware.shell_tool import HostExecutionPolicy, ShellSession
from protocol import Create, Exec, Output, Session


class Driver(Session):
    features = ("timeout",)

    async def create(self, request: Create) -> None:
        self.policy = HostExecutionPolicy()
        self.shell = ShellSession(Path(request.workspace), self.policy, ("/bin/bash",), request.env)
        self.shell.start()

    async def exec(self, request: Exec) -> Output:
        result = await asyncio.to_thread(self.shell.execute, request.shell, timeout=request.timeout_s)
        truncated = result.truncated_by_lines or result.truncated_by_bytes
        return Output(result.exit_code, result.output, timed_out=result.timed_out, truncated=truncated)

    async def destroy(self) -> None:
        self.shell.stop(self.policy.termination_timeout)
