"""Cline (`cline --acp`), pointed at the scripted model through its OpenAI-compatible provider."""
from __future__ import annotations

import subprocess
from typing import TYPE_CHECKING

from editor import Json

from agents.chat import grep, responder

if TYPE_CHECKING:
    from bench import Bench


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    binary = str(next(bench.bin.glob("@cline/cli-*/bin/cline")))
    env = {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_API_KEY": "dummy", "CLINE_PROVIDER": "openai-compatible", "CLINE_MODEL": "scripted"}
    subprocess.run([binary, "auth", "-p", "openai-compatible", "-k", "dummy", "-m", "scripted", "-b", f"{bench.url}/v1"],
                   env={**env, "HOME": str(bench.home)}, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True, timeout=120)
    return [binary, "--acp"], env


def _tool_call(step: Json) -> tuple[str, Json]:
    match step["op"]:
        case "shell":
            return "run_commands", {"commands": [step["command"]]}
        case "write":
            return _patch(f"*** Add File: {step['path']}", *(f"+{line}" for line in step["content"].splitlines()))
        case "edit":
            return _patch(f"*** Update File: {step['path']}", "@@", f"-{step['old']}", f"+{step['new']}")
        case "read":
            return "read_files", {"files": [{"path": step["path"]}]}
        case "fetch":
            return "fetch_web_content", {"requests": [{"url": step["url"], "prompt": "Summarise the page."}]}
        case "search":
            return "run_commands", {"commands": [grep(step)]}
        case "mcp":
            return f"notes__{step['tool']}", {}
        case "spawn":
            return "spawn_agent", {"systemPrompt": "Help.", "task": "Do it"}
    return step["name"], step["arguments"]


def _patch(*lines: str) -> tuple[str, Json]:
    return "apply_patch", {"input": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


respond = responder(_tool_call)
