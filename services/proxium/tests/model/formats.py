"""How each of the three formats spells a request, a tool call, its result and the usage."""

import json
from typing import NamedTuple

MODEL = "smollm2"
MAX_OUTPUT = 40
TOOLS = {
    name: {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    for name, argument in [("grep", "pattern"), ("read", "path")]
}


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict

    def repeats(self, other: "Call") -> bool:
        return (self.name, self.arguments) == (other.name, other.arguments)


class Usage(NamedTuple):
    uncached: int
    cached: int
    output: int

    @property
    def prompt(self) -> int:
        return self.uncached + self.cached


SCRIPTED_USAGE = Usage(uncached=1, cached=0, output=1)


def events(body: bytes) -> list[dict]:
    """A stream's events, or a whole answer as the only one."""
    if body.startswith(b"{"):
        return [json.loads(body)]
    return [json.loads(line[6:]) for line in body.splitlines() if line.startswith(b"data: {")]


class Messages:
    path = "/v1/messages"

    def request(self, system: str, history: list[dict]) -> dict:
        tools = [{"name": name, "input_schema": schema} for name, schema in TOOLS.items()]
        return {"system": system, "messages": history, "tools": tools, "max_tokens": MAX_OUTPUT}

    def said(self, text: str) -> dict:
        return {"role": "assistant", "content": text}

    def called(self, call: Call) -> dict:
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        return {"role": "assistant", "content": [block]}

    def result(self, call: Call, text: str) -> dict:
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": text}]}

    def scripted(self, call: Call) -> dict:
        usage = {"input_tokens": SCRIPTED_USAGE.uncached, "output_tokens": SCRIPTED_USAGE.output}
        return {"type": "message", "stop_reason": "tool_use", "usage": usage, **self.called(call)}

    def parts(self, body: bytes) -> list[dict]:
        """The content blocks, and a stream's additions to them."""
        found = []
        for event in events(body):
            found += event.get("content", []) + [event[key] for key in ("content_block", "delta") if key in event]
        return found

    def text(self, body: bytes) -> str:
        return "".join(part.get("text", "") for part in self.parts(body))

    def call(self, body: bytes) -> Call | None:
        parts = self.parts(body)
        blocks = [part for part in parts if part.get("type") == "tool_use"]
        if not blocks:
            return None
        [block] = blocks
        streamed = "".join(part.get("partial_json", "") for part in parts)
        return Call(block["id"], block["name"], block.get("input") or json.loads(streamed))

    def usage(self, body: bytes) -> Usage:
        usage = {}
        for event in events(body):
            usage |= event.get("message", event).get("usage", {})
        return Usage(usage["input_tokens"], usage["cache_read_input_tokens"], usage["output_tokens"])


class Chat:
    path = "/v1/chat/completions"

    def request(self, system: str, history: list[dict]) -> dict:
        tools = [{"type": "function", "function": {"name": n, "parameters": schema}} for n, schema in TOOLS.items()]
        return {"messages": [{"role": "system", "content": system}, *history], "tools": tools, "max_tokens": MAX_OUTPUT}

    def said(self, text: str) -> dict:
        return {"role": "assistant", "content": text}

    def called(self, call: Call) -> dict:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        calls = [{"type": "function", "id": call.id, "function": function}]
        return {"role": "assistant", "content": None, "tool_calls": calls}

    def result(self, call: Call, text: str) -> dict:
        return {"role": "tool", "tool_call_id": call.id, "content": text}

    def scripted(self, call: Call) -> dict:
        usage = {"prompt_tokens": SCRIPTED_USAGE.uncached, "completion_tokens": SCRIPTED_USAGE.output}
        choice = {"index": 0, "finish_reason": "tool_calls", "message": self.called(call)}
        return {"object": "chat.completion", "choices": [choice], "usage": usage}

    def parts(self, body: bytes) -> list[dict]:
        """The message, or a stream's pieces of it."""
        return [choice.get("message") or choice["delta"] for event in events(body) for choice in event["choices"]]

    def text(self, body: bytes) -> str:
        return "".join(part.get("content") or "" for part in self.parts(body))

    def call(self, body: bytes) -> Call | None:
        pieces = [piece for part in self.parts(body) for piece in part.get("tool_calls", [])]
        if not pieces:
            return None
        arguments = "".join(piece["function"].get("arguments", "") for piece in pieces)
        return Call(pieces[0]["id"], pieces[0]["function"]["name"], json.loads(arguments))

    def usage(self, body: bytes) -> Usage:
        usage = events(body)[-1]["usage"]
        cached = usage["prompt_tokens_details"]["cached_tokens"]
        return Usage(usage["prompt_tokens"] - cached, cached, usage["completion_tokens"])


class Responses:
    path = "/v1/responses"

    def request(self, system: str, history: list[dict]) -> dict:
        tools = [{"type": "function", "name": n, "parameters": schema, "strict": False} for n, schema in TOOLS.items()]
        return {"instructions": system, "input": history, "tools": tools, "max_output_tokens": MAX_OUTPUT}

    def said(self, text: str) -> dict:
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}

    def called(self, call: Call) -> dict:
        return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": json.dumps(call.arguments)}

    def result(self, call: Call, text: str) -> dict:
        return {"type": "function_call_output", "call_id": call.id, "output": text}

    def scripted(self, call: Call) -> dict:
        usage = {"input_tokens": SCRIPTED_USAGE.uncached, "output_tokens": SCRIPTED_USAGE.output}
        return {"object": "response", "status": "completed", "output": [self.called(call)], "usage": usage}

    def whole(self, body: bytes) -> dict:
        """The answer, which a stream repeats in its last event."""
        last = events(body)[-1]
        return last.get("response", last)

    def items(self, body: bytes, kind: str) -> list[dict]:
        return [item for item in self.whole(body)["output"] if item["type"] == kind]

    def text(self, body: bytes) -> str:
        return "".join(part["text"] for item in self.items(body, "message") for part in item["content"])

    def call(self, body: bytes) -> Call | None:
        items = self.items(body, "function_call")
        if not items:
            return None
        [item] = items
        return Call(item["call_id"], item["name"], json.loads(item["arguments"]))

    def usage(self, body: bytes) -> Usage:
        usage = self.whole(body)["usage"]
        cached = usage["input_tokens_details"]["cached_tokens"]
        return Usage(usage["input_tokens"] - cached, cached, usage["output_tokens"])


Format = Messages | Chat | Responses
