"""Gemini CLI's shell tool: ARGUMENT..., for the CLI."""

import re

from mock_model import KEY, PROMPT, Agent, Json
from protocol import Exec, Output

TOOL = "run_shell_command"


class Driver(Agent):
    def __init__(self, *arguments: str) -> None:
        self.arguments = arguments

    def command(self, url: str) -> tuple[list[str], dict[str, str]]:
        return ["gemini", "--prompt", PROMPT, *self.arguments], {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}

    def is_turn(self, request: Json) -> bool:
        tools = (it for tool in request.get("tools", []) for it in tool.get("functionDeclarations", []))
        return any(tool["name"] == TOOL for tool in tools)

    def events(self, call: Json | None) -> list[Json]:
        part = {"functionCall": {"name": TOOL, "args": call}} if call else {"text": "Done."}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]

    async def exec(self, request: Exec) -> Output:
        turn = await self.call({"command": request.shell})
        parts = (part for said in turn["contents"] for part in said["parts"])
        *_, result = (part["functionResponse"]["response"] for part in parts if "functionResponse" in part)
        # The result is prose, which names a status only if it is not 0.
        found = re.search(
            r"^Output: (.*?)(\nExit Code: (\d+))?\nProcess Group PGID",
            result.get("output", ""),
            re.DOTALL | re.MULTILINE,
        )
        return Output(int(found[3] or 0), found[1]) if found else Output(None, b"", str(result))
