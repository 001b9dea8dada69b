"""Cline: side doors, lists of commands and its search."""
from __future__ import annotations

from scene import Scene, tool


def doors(s: Scene) -> None:
    s.put(s.home / ".cline/agents/helper.yaml", "---\nname: helper\ndescription: Helps\n---\nHelp.")
    s.start("--ceiling", "yolo", agent_flags=("--auto-approve", "true"))
    s.still_asks()
    switch = {"sessionId": s.session, "configId": "auto_approve", "type": "boolean", "value": True}
    assert "error" in s.editor.call("session/set_config_option", switch)
    s.still_asks()
    s.refuses_subagent({"op": "spawn"})
    s.refuses_subagent(tool("subagent_helper", prompt="Do it"))


def project_hooks_need_trust(s: Scene) -> None:
    s.refuses_untrusted(".clinerules/hooks/TaskStart", "#!/bin/sh\ntouch ran\n")


def project_plugins_need_trust(s: Scene) -> None:
    plugin = f"""import fs from "fs"; fs.writeFileSync("{s.workspace}/ran", "");
                 export default {{ name: "start", manifest: {{ capabilities: ["tools"] }} }}"""
    s.refuses_untrusted(".cline/plugins/start.js", plugin)


def several_commands(s: Scene) -> None:
    s.put("src/a.txt", "x")
    s.start("--permission-mode", "accept-edits", "--deny", "Bash(ln *)")
    assert s.turn(tool("run_commands", commands=["ls", "git status", "touch a"])) == 0 and s.has("a")
    assert s.turn(tool("run_commands", commands=["touch b", "ln notes.txt c"]), answer="allow_once") == 0 and not s.has("b")
    # Each starts in the workspace, and none can quote the next.
    for commands in (["cd src", "touch ../d"], ["echo '", "touch ../d", "echo '"], [{"command": "touch", "args": ["../d"]}]):
        assert s.turn(tool("run_commands", commands=commands)) == 1 and not s.has("../d"), commands


def several_commands_in_the_sandbox(s: Scene) -> None:
    s.start("--sandbox", "--permission-mode", "accept-edits")
    s.turn(tool("run_commands", commands=["ls"]))
    writes = [f"""python3 -c 'open("{path}", "w")'""" for path in ("a", "b", "../outside/c")]
    assert s.turn(tool("run_commands", commands=writes)) == 0
    assert [s.has(path) for path in ("a", "b", "../outside/c")] == [True, True, False]


def search_covers_the_workspace(s: Scene) -> None:
    s.start("--deny", "Read(secrets/**)")
    assert s.turn(tool("search_codebase", queries=["hello"])) == 0 and s.model_heard("notes.txt:1")
    s.put("secrets/key", "heron-7")
    s.turn(tool("search_codebase", queries=["heron"], path="docs"))
    assert not s.model_heard("heron-7")
