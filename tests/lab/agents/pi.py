"""pi behind its adapter (`pi-acp`), pointed at the scripted model through `models.json`."""
from __future__ import annotations

import json
from typing import TYPE_CHECKING

from editor import Json

from agents.chat import responder

if TYPE_CHECKING:
    from bench import Bench


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    folder = bench.home / ".pi" / "agent"
    folder.mkdir(parents=True)
    provider = {"baseUrl": f"{bench.url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "scripted"}]}
    (folder / "models.json").write_text(json.dumps({"providers": {"lab": provider}}))
    settings = {"defaultProvider": "lab", "defaultModel": "scripted", "quietStartup": True, "defaultTools": ["+grep"]}
    (folder / "settings.json").write_text(json.dumps(settings))
    env = {"PI_ACP_PI_COMMAND": str(bench.bin / ".bin" / "pi"), "PI_OFFLINE": "1", "npm_config_offline": "true",
           "PATH": bench.path_with_ripgrep()}
    return [str(bench.bin / ".bin" / "pi-acp")], env


def _tool_call(step: Json) -> tuple[str, Json]:
    match step["op"]:
        case "shell":
            return "bash", {"command": step["command"]}
        case "write":
            return "write", {"path": step["path"], "content": step["content"]}
        case "edit":
            return "edit", {"path": step["path"], "edits": [{"oldText": step["old"], "newText": step["new"]}]}
        case "read":
            return "read", {"path": step["path"]}
        case "search":
            return "grep", {"pattern": step["text"], "path": step["path"]}
        case "mcp":
            return f"mcp__notes__{step['tool']}", {}
    return step["name"], step["arguments"]


respond = responder(_tool_call)
