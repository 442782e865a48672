"""Codex's tool for commands: ARGUMENT..., for `codex exec`."""

import json
import re

from mock_model import KEY, PROMPT, Agent, Json
from protocol import Exec, Output

WAIT_MS = 30_000


class Driver(Agent):
    def __init__(self, *arguments: str) -> None:
        self.arguments = arguments

    def command(self, url: str) -> tuple[list[str], dict[str, str]]:
        provider = (
            f'model_providers.mock={{name="mock", base_url="{url}/v1", wire_api="responses", env_key="MOCK_KEY"}}'
        )
        model = ["--model", "mock", "--config", "model_provider=mock", "--config", provider]
        return ["codex", "exec", *model, *self.arguments, PROMPT], {"MOCK_KEY": KEY}

    def is_turn(self, request: Json) -> bool:
        return any(tool.get("name") == "exec_command" for tool in request.get("tools", []))

    def events(self, call: Json | None) -> list[Json]:
        item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        if call:
            name = "exec_command" if "cmd" in call else "write_stdin"
            item = {
                "type": "function_call",
                "call_id": f"call_{self.calls}",
                "name": name,
                "arguments": json.dumps(call),
            }
        response = {"id": f"response_{self.calls}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]

    async def exec(self, request: Exec) -> Output:
        call: Json = {"cmd": request.shell}
        printed = ""
        while True:
            turn = await self.call(call | {"yield_time_ms": WAIT_MS})
            results = (it for it in turn["input"] if it.get("type") == "function_call_output")
            [text] = (it["output"] for it in results if it["call_id"] == f"call_{self.calls}")
            head, _, output = text.partition("Output:\n")
            printed += output
            # A command that is still running is given an id, by which to wait for more.
            if running := re.search(r"^Process running with session ID (\d+)", head, re.MULTILINE):
                call = {"session_id": int(running[1]), "chars": ""}
            elif status := re.search(r"^Process exited with code (-?\d+)", head, re.MULTILINE):
                return Output(int(status[1]), printed, truncated="tokens truncated" in printed)
            else:
                return Output(None, b"", text)
