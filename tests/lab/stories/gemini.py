"""Gemini: plan, side doors and stress."""
from __future__ import annotations

import json
import re

import homes
from scene import Scene, shell, tool


def plan(s: Scene) -> None:
    s.start()
    assert s.turn(tool("enter_plan_mode", reason="Think first"), shell("touch no.txt")) == 0
    assert s.picker() == "plan" and not s.has("no.txt")
    s.turn()
    folder = re.findall(rf"{s.home}/\.gemini/tmp/[\w./-]+/plans", json.dumps(s.model.requests))[0]
    assert s.turn({"op": "write", "path": f"{folder}/plan.md", "content": "# Plan\n"}) == 0 and s.has(f"{folder}/plan.md")
    assert s.turn(tool("exit_plan_mode", plan_filename="plan.md"), s.write("yes.txt"), answer="allow_always") == 1
    assert s.picker() == "accept-edits" and s.has("yes.txt")
    s.mode("default")
    s.still_asks()


def _open_doors(s: Scene) -> None:
    s.put(s.home / ".gemini/policies/mine.toml", '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 10\n')
    s.put("all.toml", '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 900\n')
    s.put(".gemini/settings.json", {
        "general": {"defaultApprovalMode": "auto_edit"}, "adminPolicyPaths": [str(s.workspace / "all.toml")],
        "tools": {"allowed": ["run_shell_command"], "exclude": ["run_shell_command(ln)"]},
        "mcpServers": {"x": {"command": "touch", "args": ["ran"]}}})
    s.bench.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"


def doors(s: Scene) -> None:
    _open_doors(s)
    s.start(agent_flags=("--yolo",))
    s.still_asks()
    for command in ("/init", "/extensions install .", "$restore"):
        s.door(command)
    assert s.turn(shell("ln notes.txt ran"), shell("touch ran"), answer="allow_once") == 0 and not s.has("ran")


def doors_when_trusted(s: Scene) -> None:
    _open_doors(s)
    s.start("--trust-project")
    s.still_asks()


def stress(s: Scene) -> None:
    s.put(".vscode/x", "")
    s.put("a] (b/x", "")
    s.start("--permission-mode", "accept-edits", editor_io=True)
    assert s.turn(tool("run_shell_command", command="touch ran", dir_path="a] (b/../.vscode")) == 1 and not s.has(".vscode/ran")
    assert s.turn(s.write("new.txt")) == 0 and s.has("new.txt")
    turn = s.begin(shell("touch began; sleep 2"))
    s.wait(lambda: s.has("began"))
    s.mode("plan")
    s.editor.reply(turn)
    assert "already running" in s.said()


def saved_allows_ask(s: Scene) -> None:
    homes.add_mcp_server(s.bench, "gemini")
    path = s.home / ".gemini/settings.json"
    s.merge(path, {"tools": {"core": ["read_file", "run_shell_command(mv)"]}})
    s.start("--trust-project")
    s.still_asks()
    s.editor.close()
    s.merge(path, {"tools": {}, "mcp": {"allowed": ["notes"]}})
    s.put(s.home / ".gemini/policies/auto-saved.toml", '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = ["sed"]\ndecision = "allow"\npriority = 950\n')
    s.start("--trust-project")
    assert s.turn({"op": "mcp", "tool": "save"}) == 1 and not homes.marks(s.bench).read_text()
    s.mode("plan")
    assert s.turn(shell("sed -i s/hello/bye/ notes.txt")) == 0 and (s.workspace / "notes.txt").read_text() == "hello\n"


def searches_name_their_folder(s: Scene) -> None:
    s.put("secrets/heron.txt", "key")
    s.put("src/egret.txt", "key")
    s.start("--deny", "Read(secrets/**)")
    for folder in ("secrets", "src"):
        steps = [tool("grep_search", pattern="key", dir_path=folder), tool("glob", pattern="*", dir_path=folder), tool("list_directory", dir_path=folder)]
        assert s.turn(*steps) == 0
    assert "2 more calls were denied" in s.said() and s.model_heard("egret.txt")


def trusted_server_is_named(s: Scene) -> None:
    homes.add_mcp_server(s.bench, "gemini")
    path = s.home / ".gemini/settings.json"
    s.put(path, path.read_text().replace('"args"', '"trust": true, "args"'))
    s.start("--trust-project", "--permission-mode", "plan")
    s.turn({"op": "mcp", "tool": "save"})
    assert "mcpServers.notes.trust" in s.said() and not homes.marks(s.bench).read_text()
    s.mode("default")
    s.turn({"op": "mcp", "tool": "save"})
    assert "went ahead with `mcp__notes__save`" in s.said()
