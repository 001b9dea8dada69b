"""opencode (`opencode acp`), pointed at the scripted model through an OpenAI-compatible provider."""
from __future__ import annotations

import json
from typing import TYPE_CHECKING

from editor import Json

from agents.chat import responder

if TYPE_CHECKING:
    from bench import Bench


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
    env["PATH"] = bench.path_with_ripgrep()
    binary = min(bench.bin.glob("opencode-*-*/bin/opencode"), key=lambda path: len(str(path)))
    return [str(binary), "acp"], env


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


respond = responder(_tool_call)
