"""Grok (`grok agent stdio`) against the scripted model, which speaks Chat Completions.

`model.settings["classifier"]` is the auto-mode verdict: "allow" (the default) or "block", after
`settings["classifier_seconds"]`. The step {"op": "batch", "steps"} makes several calls in one message,
and {"op": "say", "text"} ends the turn with that text.
"""
from __future__ import annotations

import json
import subprocess
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench import Bench, Model
    from editor import Json

CONFIG = """\
[cli]
auto_update = false

[models]
default = "scripted"
session_summary = "scripted"

[model.scripted]
model = "scripted"
base_url = "{url}/v1"
api_key = "dummy"
api_backend = "chat_completions"
"""

UNPACK = """
const fs = require("fs"), [packed, binary] = process.argv.slice(1), partial = `${binary}.${process.pid}`;
fs.writeFileSync(partial, require("zlib").brotliDecompressSync(fs.readFileSync(packed)), {mode: 0o755});
fs.renameSync(partial, binary);
"""


def _binary(modules: Path) -> Path:
    """npm ships the program brotli-packed; Python cannot unpack that, Node can."""
    packed = next(modules.glob("@xai-official/grok-*/bin/grok.br"))
    binary = packed.with_suffix("")
    if not binary.exists():
        subprocess.run(["node", "-e", UNPACK, str(packed), str(binary)], check=True)
    return binary


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    (bench.home / ".grok").mkdir()
    (bench.home / ".grok/config.toml").write_text(CONFIG.format(url=bench.url))
    return [str(_binary(bench.bin)), "agent", "stdio"], {
        "XAI_API_KEY": "dummy",
        "GROK_XAI_API_BASE_URL": f"{bench.url}/v1",
        "GROK_CLI_CHAT_PROXY_BASE_URL": f"{bench.url}/v1",
        "GROK_DISABLE_AUTOUPDATER": "1",
        "GROK_TELEMETRY_ENABLED": "0",
        "GROK_TELEMETRY_MIXPANEL_ENABLED": "0",
        "GROK_TELEMETRY_TRACE_UPLOAD": "0",
        "GROK_FEEDBACK_ENABLED": "0",
        # These side requests carry the turn's own tools, so they would take a step.
        "GROK_TURN_SUMMARY": "0",
        "GROK_SESSION_RECAP": "0",
        # web_fetch is off by default and refuses loopback.
        "GROK_WEB_FETCH": "1",
        "GROK_WEB_FETCH_ALLOW_LOCAL": "1",
    }


def _tool_call(step: Json) -> tuple[str, Json]:
    match step["op"]:
        case "shell":
            return "run_terminal_command", {"command": step["command"], "description": "Run a command"}
        case "write":
            return "write", {"file_path": step["path"], "content": step["content"]}
        case "edit":
            return "search_replace", {"file_path": step["path"], "old_string": step["old"], "new_string": step["new"]}
        case "read":
            return "read_file", {"target_file": step["path"]}
        case "search":
            return "grep", {"pattern": step["text"], "path": step["path"]}
        case "mcp":
            return "use_tool", {"tool_name": f"notes__{step['tool']}", "tool_input": {}}
        case "spawn":
            return "spawn_subagent", {"description": "Child", "prompt": "Do it", "subagent_type": "general-purpose", "background": False}
        case "fetch":
            return "web_fetch", {"url": step["url"]}
        case _:
            return step["name"], step["arguments"]


def _message(model: Model, body: Json) -> Json:
    if "shouldBlock" in json.dumps(body.get("response_format")):
        time.sleep(model.settings.get("classifier_seconds", 0))
        block = model.settings.get("classifier", "allow") == "block"
        return {"content": json.dumps({"thinking": "", "shouldBlock": block, "reason": "Scripted verdict"})}
    # Only a turn of the agent itself is offered the file tools; titles are not.
    offered = {tool["function"]["name"] for tool in body.get("tools") or []}
    step = model.next_step() if "read_file" in offered else None
    if step is None:
        return {"content": "Done."}
    if step["op"] == "say":
        return {"content": step["text"]}
    calls = map(_tool_call, step["steps"] if step["op"] == "batch" else [step])
    return {"tool_calls": [{"index": index, "id": model.call_id("call_", 8), "type": "function",
                            "function": {"name": name, "arguments": json.dumps(arguments)}}
                           for index, (name, arguments) in enumerate(calls)]}


def respond(model: Model, path: str, body: Json) -> tuple[str, bytes] | None:
    if not path.endswith("/chat/completions"):
        return None
    message = {"role": "assistant", **_message(model, body)}
    chunk = {
        "id": "scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted",
        "choices": [{"index": 0, "delta": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }
    return "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
