"""Kimi Code (`kimi acp`), pointed at the scripted model through an OpenAI-compatible provider."""
from __future__ import annotations

from typing import TYPE_CHECKING

from editor import Json

from agents.chat import responder

if TYPE_CHECKING:
    from bench import Bench


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    (bench.home / ".kimi-code").mkdir()
    (bench.home / ".kimi-code" / "config.toml").write_text(
        f"""default_model = "scripted"\ntelemetry = false\n
[providers.lab]\ntype = "openai"\nbase_url = "{bench.url}/v1"\napi_key = "dummy"\n
[models.scripted]\nprovider = "lab"\nmodel = "scripted"\nmax_context_size = 200000\n""")
    return [str(bench.bin / ".bin" / "kimi"), "acp"], {"PATH": bench.path_with_ripgrep()}


def _tool_call(step: Json) -> tuple[str, Json]:
    match step["op"]:
        case "shell":
            return "Bash", {"command": step["command"]}
        case "write":
            return "Write", {"path": step["path"], "content": step["content"]}
        case "edit":
            return "Edit", {"path": step["path"], "old_string": step["old"], "new_string": step["new"]}
        case "read":
            return "Read", {"path": step["path"]}
        case "fetch":
            return "FetchURL", {"url": step["url"]}
        case "search":
            return "Grep", {"pattern": step["text"], "path": step["path"], "output_mode": "content"}
        case "mcp":
            return f"mcp__notes__{step['tool']}", {}
        case "spawn":
            return "Agent", {"description": "Child", "prompt": "Do it"}
    return step["name"], step["arguments"]


respond = responder(_tool_call)
