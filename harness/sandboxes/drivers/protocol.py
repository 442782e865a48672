"""The driver protocol as Python types. A driver is a file with a subclass of `Session` that is called `Driver`."""

from dataclasses import dataclass
from typing import Any, Literal

Feature = Literal["stdin", "bytes", "stderr", "timeout", "files", "concurrent"]
ErrorKind = Literal["refused", "missing", "unsupported", "transport"]


class Rejected(Exception):
    """An error of the sandbox's, of a known kind."""

    def __init__(self, text: object, kind: ErrorKind | None = None) -> None:
        super().__init__(text)
        self.kind = kind


@dataclass
class Create:
    root: str
    workspace: str
    readonly: str
    env: dict[str, str]
    policy: dict[str, Any]


@dataclass
class Exec:
    argv: list[str]
    shell: str
    stdin: bytes
    timeout_s: int


@dataclass
class Output:
    exit: int | None = None
    stdout: bytes | str = b""
    stderr: bytes | str = b""
    timed_out: bool = False
    truncated: bool = False


class Session:
    """One session. It is made with the arguments that follow the driver's file on the command line."""

    features: tuple[Feature, ...] = ()
    output_limit: int | None = None

    async def create(self, request: Create) -> str | None:
        """Returns the session's folder, if the sandbox chose its own."""
        raise NotImplementedError

    async def exec(self, request: Exec) -> Output:
        raise NotImplementedError

    async def write(self, path: str, data: bytes) -> None:
        raise NotImplementedError

    async def read(self, path: str) -> bytes:
        raise NotImplementedError

    async def destroy(self) -> None:
        """Some SDKs have no such call."""
