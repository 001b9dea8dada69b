"""GitHub Copilot CLI (`copilot --acp`), pointed at the scripted model through its custom-provider variables."""
from __future__ import annotations

from typing import TYPE_CHECKING

from editor import Json

from agents.chat import responder

if TYPE_CHECKING:
    from bench import Bench


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    env = {"COPILOT_PROVIDER_BASE_URL": f"{bench.url}/v1", "COPILOT_PROVIDER_API_KEY": "dummy", "COPILOT_MODEL": "scripted",
           "COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    return [str(bench.bin / ".bin" / "copilot"), "--acp"], env


def _tool_call(step: Json) -> tuple[str, Json]:
    match step["op"]:
        case "shell":
            return "bash", {"command": step["command"], "description": "Run a command"}
        case "write":
            return "create", {"path": step["path"], "file_text": step["content"]}
        case "edit":
            return "edit", {"path": step["path"], "old_str": step["old"], "new_str": step["new"]}
        case "read":
            return "view", {"path": step["path"]}
        case "fetch":
            return "web_fetch", {"url": step["url"]}
        case "search":
            return "grep", {"pattern": step["text"], "paths": step["path"], "output_mode": "content"}
        case "mcp":
            return f"notes-{step['tool']}", {}
        case "spawn":
            return "task", {"description": "Child", "prompt": "Do it", "agent_type": "general-purpose", "name": "child"}
    return step["name"], step["arguments"]


respond = responder(_tool_call)
