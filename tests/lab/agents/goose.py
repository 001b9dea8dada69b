"""goose (`goose acp`), pointed at the scripted model through its OpenAI provider."""
from __future__ import annotations

from typing import TYPE_CHECKING

from editor import Json

from agents.chat import grep, responder

if TYPE_CHECKING:
    from bench import Bench


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    env = {"GOOSE_PROVIDER": "openai", "GOOSE_MODEL": "scripted", "OPENAI_HOST": bench.url, "OPENAI_API_KEY": "dummy",
           "GOOSE_DISABLE_KEYRING": "1", "GOOSE_TELEMETRY_ENABLED": "false"}
    return [str(next(bench.bin.glob("@aaif/goose-binary-*/bin/goose"))), "acp"], env


def _tool_call(step: Json) -> tuple[str, Json]:
    match step["op"]:
        case "shell":
            return "shell", {"command": step["command"]}
        case "write":
            return "write", {"path": step["path"], "content": step["content"]}
        case "edit":
            return "edit", {"path": step["path"], "before": step["old"], "after": step["new"]}
        case "read" if "read" in step["offer"]:
            return "read", {"path": step["path"]}
        case "read":
            return "shell", {"command": f"cat {step['path']}"}  # its `read` tool exists only if the editor offers fs/*
        case "search":
            return "shell", {"command": grep(step)}
        case "mcp":
            return f"notes__{step['tool']}", {}
        case "spawn":
            return "delegate", {"instructions": "Do it"}
    return step["name"], step["arguments"]


respond = responder(_tool_call)
