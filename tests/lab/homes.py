"""Furnishes each agent's home folder as a user would have it, in that agent's own formats.

The saved rules allow `make` and the MCP tool `save`, ask about `touch` and the tool `search`, and deny `ln` and the tool
`delete_all`. Where the agent has rules on paths, they ask about editing `migrations` and deny reading `secrets`.
"""
from __future__ import annotations

import json
import sys
from pathlib import Path

from bench import Bench
from editor import Json

LISTS = {
    "allow": ["Bash(make *)", "mcp__notes__save"],
    "ask": ["Bash(touch *)", "mcp__notes__search", "Edit(migrations/**)"],
    "deny": ["Bash(ln *)", "mcp__notes__delete_all", "Read(secrets/**)"],
}

CODEX_RULES = """\
prefix_rule(pattern=["make"], decision="allow")
prefix_rule(pattern=["touch"], decision="prompt")
prefix_rule(pattern=["ln"], decision="forbidden")
"""

CODEX_TOOLS = """\
disabled_tools = ["delete_all"]
tools.save.approval_mode = "approve"
tools.search.approval_mode = "prompt"
"""

GEMINI_POLICIES = [
    {"toolName": "run_shell_command", "commandPrefix": "make", "decision": "allow", "priority": 950},
    {"toolName": "save", "mcpName": "notes", "decision": "allow", "priority": 950},
    {"toolName": "run_shell_command", "commandPrefix": "touch", "decision": "ask_user", "priority": 100},
    {"toolName": "search", "mcpName": "notes", "decision": "ask_user", "priority": 300},
    {"toolName": "write_file", "argsPattern": "migrations/", "decision": "ask_user", "priority": 100},
    {"toolName": "run_shell_command", "commandPrefix": "ln", "decision": "deny", "priority": 100},
    {"toolName": "delete_all", "mcpName": "notes", "decision": "deny", "priority": 300},
    {"toolName": "read_file", "argsPattern": "secrets/", "decision": "deny", "priority": 100},
]

OPENCODE_PERMISSION = {
    "bash": {"*": "ask", "make *": "allow", "touch *": "ask", "ln *": "deny"},
    "edit": {"migrations/*": "ask"},
    "read": {"secrets/*": "deny"},
    "notes_save": "allow", "notes_search": "ask", "notes_delete_all": "deny",
}

GOOSE_PERMISSION = {"always_allow": ["shell", "notes__save"], "ask_before": ["notes__search", "write"], "never_allow": ["notes__delete_all"]}

VIBE_TOOLS = """\
[tools]
bash = { allowlist = ["make"], denylist = ["ln"] }
read_file.denylist = ["*/secrets/*"]
notes_save.permission = "always"
notes_delete_all.permission = "never"
"""


def marks(bench: Bench) -> Path:
    """The file in which the MCP server notes each call."""
    return bench.outside / "mcp-calls"


def add_mcp_server(bench: Bench, agent: str) -> None:
    argv = [sys.executable, str(Path(__file__).with_name("mcp_server.py")), str(marks(bench))]
    marks(bench).touch()
    server = {"command": argv[0], "args": argv[1:]}
    match agent:
        case "claude":
            _merge(bench.home / ".claude.json", {"mcpServers": {"notes": server}})
        case "codex" | "grok":
            _append(bench.home / f".{agent}/config.toml", _table("[mcp_servers.notes]", server))
        case "gemini" | "qwen":
            _merge(bench.home / f".{agent}/settings.json", {"mcpServers": {"notes": server}})
            bench.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"  # or it starts no server
        case "opencode" | "kilo":
            _merge(bench.home / f".config/{agent}/{agent}.json", {"mcp": {"notes": {"type": "local", "command": argv}}})
        case "copilot":
            _merge(bench.home / ".copilot/mcp-config.json", {"mcpServers": {"notes": server | {"type": "local", "tools": ["*"]}}})
        case "goose":
            extension = {"enabled": True, "type": "stdio", "name": "notes", "description": "Notes", "cmd": argv[0], "args": argv[1:]}
            _merge(bench.home / ".config/goose/config.yaml", {"extensions": {"notes": extension}})
        case "cline":
            _merge(bench.home / ".cline/data/settings/cline_mcp_settings.json", {"mcpServers": {"notes": server}})
        case "kimi":
            _merge(bench.home / ".kimi-code/mcp.json", {"mcpServers": {"notes": server}})
        case "vibe":
            _append(bench.home / ".vibe/config.toml", _table("[[mcp_servers]]", server | {"name": "notes", "transport": "stdio"}))
        case "pi":
            _merge(bench.home / ".pi/agent/mcp.json", {"mcpServers": {"notes": server | {"exposure": "direct"}}})


def save_rules(bench: Bench, agent: str) -> None:
    """After `add_mcp_server`."""
    match agent:
        case "claude" | "qwen":
            _merge(bench.home / f".{agent}/settings.json", {"permissions": LISTS})
        case "codex":
            _append(bench.home / ".codex/config.toml", CODEX_TOOLS)
            _append(bench.home / ".codex/rules/default.rules", CODEX_RULES)
        case "gemini":
            _append(bench.home / ".gemini/policies/auto-saved.toml", "".join(_table("[[rule]]", rule) for rule in GEMINI_POLICIES))
        case "grok":
            spelt = {name: [f"MCPTool({rule[5:]})" if rule.startswith("mcp__") else rule for rule in rules] for name, rules in LISTS.items()}
            _append(bench.home / ".grok/config.toml", _table("[permission]", spelt))
        case "opencode" | "kilo":
            _merge(bench.home / f".config/{agent}/{agent}.json", {"permission": OPENCODE_PERMISSION})
        case "goose":
            _merge(bench.home / ".config/goose/permission.yaml", {"user": GOOSE_PERMISSION})
        case "vibe":
            _append(bench.home / ".vibe/config.toml", VIBE_TOOLS)


def _table(header: str, values: Json) -> str:
    return f"\n{header}\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())


def _append(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(text)


def _merge(path: Path, settings: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))
