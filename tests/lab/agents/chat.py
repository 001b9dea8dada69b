"""The scripted model as a server of Chat Completions."""
from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from editor import Json

if TYPE_CHECKING:
    from bench import Model

Reply = tuple[str, bytes]


def responder(tool_call: Callable[[Json], tuple[str, Json]]) -> Callable[[Model, str, Json], Reply | None]:
    """An adapter's `respond`, from its way to make a tool call of a step. The step gets the names of the tools on `offer`."""

    def respond(model: Model, path: str, body: Json) -> Reply | None:
        if path == "/page":
            return "text/plain", b"a page\n"
        if not path.endswith("/chat/completions"):
            return None
        offer = [tool[tool["type"]]["name"] for tool in body.get("tools") or []]
        step = model.next_step() if offer else None  # side requests carry no tools
        steps = step["steps"] if step and step["op"] == "batch" else [step] if step else []
        return chat_completion(model, body, *([tool_call(step | {"offer": offer}) for step in steps] or ["Done."]))

    return respond


def grep(step: Json) -> str:
    """A search as a command, for an agent that has no tool for one folder."""
    return f"grep -r {step['text']} {step['path']}"


def _call(name: str, arguments: Json | str) -> Json:
    """A tool that takes one text, such as a patch, is a custom one."""
    if isinstance(arguments, str):
        return {"type": "custom", "custom": {"name": name, "input": arguments}}
    return {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def chat_completion(model: Model, body: Json, answer: str | tuple[str, Json], *more: tuple[str, Json]) -> tuple[str, bytes]:
    """A Chat Completions reply, streamed if `body` asks for that, holding a text or tool calls."""
    if isinstance(answer, str):
        message, finish = {"role": "assistant", "content": answer}, "stop"
    else:
        calls = [{"index": index, "id": model.call_id("call_", 8), **_call(*call)} for index, call in enumerate([answer, *more])]
        message, finish = {"role": "assistant", "tool_calls": calls}, "tool_calls"
    head = {"id": "scripted", "created": 0, "model": body.get("model")}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return "application/json", json.dumps({**head, "choices": [choice], "usage": usage}).encode()
    chunks = [{**head, "choices": [{"index": 0, "delta": message}]},
              {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}]
    events = [*map(json.dumps, chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {event}\n\n" for event in events).encode()
