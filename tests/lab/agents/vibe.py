"""Mistral Vibe (`vibe-acp`), pointed at the scripted model through a generic OpenAI-style provider."""
from __future__ import annotations

from typing import TYPE_CHECKING

from editor import Json

from agents.chat import grep, responder

if TYPE_CHECKING:
    from bench import Bench


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    (bench.home / ".vibe").mkdir()
    (bench.home / ".vibe" / "config.toml").write_text(
        f"""active_model = "scripted"\nenable_telemetry = false\nenable_update_checks = false\n
[[providers]]\nname = "lab"\napi_base = "{bench.url}/v1"\napi_key_env_var = "LAB_KEY"\n
[[models]]\nname = "scripted"\nprovider = "lab"\nalias = "scripted"\n""")
    return [str(bench.bin.parent / "vibe" / "bin" / "vibe-acp")], {"LAB_KEY": "dummy"}


def _tool_call(step: Json) -> tuple[str, Json]:
    match step["op"]:
        case "shell":
            return "bash", {"command": step["command"]}
        case "write":
            return "write_file", {"path": step["path"], "content": step["content"]}
        case "edit":
            return "edit", {"file_path": step["path"], "old_string": step["old"], "new_string": step["new"]}
        case "read":
            return "read_file", {"path": step["path"]}
        case "fetch":
            return "web_fetch", {"url": step["url"]}
        case "search":
            return "bash", {"command": grep(step)}
        case "mcp":
            return _script(f"mcp_notes.{step['tool']}({{}})")
        case "spawn":
            return _script('agents.spawn({agentName: "child" + Date.now(), message: "Do it"})')
    return step["name"], step["arguments"]


def _script(call: str) -> tuple[str, Json]:
    return "run_typescript", {"code": f"async function main() {{ return await tools.{call} }}"}


respond = responder(_tool_call)
