"""opencode (`opencode acp`), pointed at the scripted model through an OpenAI-compatible provider."""
from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING

from editor import Json

if TYPE_CHECKING:
    from bench import Bench, Model


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{bench.url}/v1", "apiKey": "dummy"},
        "models": {"scripted": {"name": "Scripted", "limit": {"context": 200_000, "output": 8_000}}},
    }
    config = {"provider": {"lab": provider}, "enabled_providers": ["lab"], "model": "lab/scripted", "share": "disabled"}
    folder = bench.home / ".config" / "opencode"
    folder.mkdir(parents=True)
    (folder / "opencode.json").write_text(json.dumps(config))
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
    # opencode installs its plugin SDK from npm in the background; let that fail at once.
    env["npm_config_offline"] = "true"
    # It would download ripgrep.
    env["PATH"] = f"{next(bench.bin.glob('@openai/codex-*/vendor/*/codex-path'))}:{os.environ['PATH']}"
    binary = min(bench.bin.glob("opencode-*-*/bin/opencode"), key=lambda path: len(str(path)))
    return [str(binary), "acp"], env


def respond(model: Model, path: str, body: Json) -> tuple[str, bytes] | None:
    if path == "/page":
        return "text/plain", b"a page\n"
    if not path.endswith("/chat/completions"):
        return None
    step = model.next_step() if body.get("tools") else None  # the title request carries no tools
    steps = step["steps"] if step and step["op"] == "batch" else [step] if step else []
    return chat_completion(model, body, *(list(map(_tool_call, steps)) or ["Done."]))


def _tool_call(step: Json) -> tuple[str, Json]:
    match step["op"]:
        case "shell":
            return "bash", {"command": step["command"], "description": "Run a command"}
        case "write":
            return "write", {"filePath": step["path"], "content": step["content"]}
        case "edit":
            return "edit", {"filePath": step["path"], "oldString": step["old"], "newString": step["new"]}
        case "read":
            return "read", {"filePath": step["path"]}
        case "search":
            return "grep", {"pattern": step["text"], "path": step["path"]}
        case "mcp":
            return f"notes_{step['tool']}", {}
        case "spawn":
            return "task", {"description": "Child", "prompt": "Do it", "subagent_type": "general"}
        case "fetch":
            return "webfetch", {"url": step["url"], "format": "text"}
    return step["name"], step["arguments"]


def chat_completion(model: Model, body: Json, answer: str | tuple[str, Json], *more: tuple[str, Json]) -> tuple[str, bytes]:
    """A Chat Completions reply, streamed if `body` asks for that, holding a text or tool calls."""
    if isinstance(answer, str):
        message, finish = {"role": "assistant", "content": answer}, "stop"
    else:
        calls = [{"index": index, "id": model.call_id("call_", 8), "type": "function",
                  "function": {"name": name, "arguments": json.dumps(arguments)}}
                 for index, (name, arguments) in enumerate([answer, *more])]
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
