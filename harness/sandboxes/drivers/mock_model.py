"""A session of an agent's CLI, whose model is a mock that asks for each command in turn.

The mock keeps the CLI's request waiting until there is a command to answer it with. The next request has the result.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import threading
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from protocol import Create, Rejected, Session

Json = dict[str, Any]
PROMPT = "Run the commands."
KEY = "not-a-key"


class Agent(Session):
    def command(self, url: str) -> tuple[list[str], dict[str, str]]:
        """The CLI's arguments and further variables, for a model at `url`."""
        raise NotImplementedError

    def is_turn(self, request: Json) -> bool:
        """Whether it offers the shell tool. Any other request, as for a title, gets plain text at once."""
        raise NotImplementedError

    def events(self, call: Json | None) -> list[Json]:
        """The model's answer, with a call of a tool or else with plain text."""
        raise NotImplementedError

    async def create(self, request: Create) -> None:
        if len(Path("/proc/net/route").read_text().splitlines()) > 1:
            raise Rejected("an agent is started only in a network that leads nowhere: set `private_network`")
        self.calls, self.loop, self.talking = 0, asyncio.get_running_loop(), asyncio.Lock()
        self.turns: asyncio.Queue[tuple[Json, Future[list[Json]]] | None] = asyncio.Queue()
        server = ThreadingHTTPServer(("127.0.0.1", 0), self.handler())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        argv, variables = self.command(f"http://127.0.0.1:{server.server_port}")
        # The CLI gets the descriptors that the driver was given, as it would from a shell.
        self.cli = await asyncio.create_subprocess_exec(
            *argv, env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, close_fds=False
        )
        self.said = b""
        self.watcher = asyncio.create_task(self.watch())
        try:
            await self.next_turn()
        except Rejected as error:
            # A CLI that died of a signal has refused nothing.
            raise Rejected(error, "refused" if (self.cli.returncode or 0) >= 0 else None) from error

    async def watch(self) -> None:
        while self.cli.stderr and (more := await self.cli.stderr.read(1 << 16)):
            self.said = (self.said + more)[-250:]
        await self.cli.wait()
        self.turns.put_nowait(None)

    async def next_turn(self) -> Json:
        turn = await self.turns.get()
        if turn is None:
            raise Rejected(f"the CLI ended with {self.cli.returncode}: {self.said.decode(errors='replace').strip()}")
        self.request, self.answer = turn
        return self.request

    async def call(self, call: Json) -> Json:
        """Has the model make the call, and returns the request that holds its result."""
        async with self.talking:
            self.calls += 1
            self.answer.set_result(self.events(call))
            return await self.next_turn()

    async def destroy(self) -> None:
        # The end of a command in the background can start a further turn.
        async with self.talking:
            with contextlib.suppress(Rejected):
                while self.cli.returncode is None:
                    if not self.answer.done():
                        self.answer.set_result(self.events(None))
                    await self.next_turn()

    def handler(self) -> type[BaseHTTPRequestHandler]:
        agent = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                answer: Future[list[Json]] = Future()
                if agent.is_turn(request):
                    agent.loop.call_soon_threadsafe(agent.turns.put_nowait, (request, answer))
                else:
                    answer.set_result(agent.events(None))
                named = ((f"event: {it['type']}\n" if "type" in it else "", it) for it in answer.result())
                body = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in named).encode()
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        return Handler
