"""Claude Code's Bash tool: ARGUMENT..., for the CLI."""

import json
import re

from mock_model import KEY, PROMPT, Agent, Json
from protocol import Exec, Output


class Driver(Agent):
    features = ("timeout",)
    output_limit = 30_000

    def __init__(self, *arguments: str) -> None:
        self.arguments = arguments

    def command(self, url: str) -> tuple[list[str], dict[str, str]]:
        return ["claude", "--print", PROMPT, *self.arguments], {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}

    def is_turn(self, request: Json) -> bool:
        return bool(request.get("stream")) and any(tool.get("name") == "Bash" for tool in request.get("tools", []))

    def events(self, call: Json | None) -> list[Json]:
        block: Json = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": "Done."}
        if call:
            block = {"type": "tool_use", "id": f"toolu_{self.calls}", "name": "Bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{self.calls}_{block['type']}", "role": "assistant", "model": "mock", "content": []}
        return [
            {"type": "message_start", "message": message | {"type": "message", "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]

    async def exec(self, request: Exec) -> Output:
        turn = await self.call({"command": request.shell, "timeout": 1000 * request.timeout_s})
        blocks = (block for it in turn["messages"] if isinstance(it["content"], list) for block in it["content"])
        [result] = (block for block in blocks if block.get("tool_use_id") == f"toolu_{self.calls}")
        content = result["content"]
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        # The result is prose. At its timeout a command is ended, or moved to the background.
        timed_out = bool(re.search(r"^Command (timed out after|did not complete within)", text, re.MULTILINE))
        if not result.get("is_error"):
            return Output(0, text, timed_out=timed_out, truncated=text.startswith("<persisted-output>"))
        status = re.match(r"Exit code (\d+)\n?", text)
        return Output(int(status[1]), text[status.end() :], timed_out=timed_out) if status else Output(None, b"", text)
