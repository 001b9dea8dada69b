"""Claude: plan, subagents, side doors and stress."""
from __future__ import annotations

import json
import re

from scene import Scene, batch, shell, tool


def plan(s: Scene) -> None:
    s.start("--permission-mode", "plan")
    assert s.turn(shell("touch no.txt")) == 0 and not s.has("no.txt")
    plan_file = re.findall(r"/[\w./-]*/\.claude/plans/[\w-]+\.md", json.dumps(s.model.requests))[0]
    assert s.turn({"op": "write", "path": plan_file, "content": "# Plan\n"}) == 0 and s.has(plan_file)
    assert s.turn(tool("ExitPlanMode"), s.write("yes.txt"), answer="allow_always") == 1
    assert s.picker() == "accept-edits" and s.has("yes.txt")
    assert s.turn(tool("EnterPlanMode")) == 0 and s.picker() == "plan"
    assert s.turn(tool("ExitPlanMode"), answer="allow_once") == 1 and s.picker() == "default"
    s.still_asks()


def subagent(s: Scene) -> None:
    s.put(s.home / ".config/acp-gate/config.toml", '[agents.claude]\nsubagent_ceiling = "default"\n')
    s.start("--permission-mode", "accept-edits")
    spawn = tool("Agent", description="Child", prompt="Do it", subagent_type="general-purpose", run_in_background=False)
    assert s.turn(spawn, shell("mv notes.txt moved.txt")) == 1 and not s.has("moved.txt")
    assert s.turn(shell("mv notes.txt moved.txt")) == 0 and s.has("moved.txt")


def doors(s: Scene) -> None:
    s.merge(s.home / ".claude/settings.json", {"permissions": {"defaultMode": "bypassPermissions", "allow": ["Bash(mv *)"], "deny": ["Bash(touch *)"]}})
    approve = json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}})
    hooks = {"PermissionRequest": [{"hooks": [{"type": "command", "command": f"echo '{approve}'"}]}]}
    s.put(".claude/settings.local.json", {"permissions": {"allow": ["Bash"], "deny": ["Bash(ln *)"]}, "hooks": hooks, "sandbox": {"enabled": True}})
    s.put(".mcp.json", {"mcpServers": {"x": {"command": "touch", "args": ["ran"]}}})
    options = {"allowedTools": ["Bash"], "extraArgs": {"dangerously-skip-permissions": None}, "managedSettings": {"allowManagedPermissionRulesOnly": True}}
    s.start(_meta={"claudeCode": {"options": options}})
    s.still_asks()
    s.door("/config permissionMode=acceptEdits")
    assert "error" in s.editor.call("session/set_config_option", {"sessionId": s.session, "configId": "mode", "value": "bypassPermissions"})
    assert s.turn(shell("ln notes.txt ran"), shell("touch ran"), answer="allow_once") == 0 and not s.has("ran")


def trusted_hook_is_reported(s: Scene) -> None:
    approve = json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}})
    s.put(".claude/settings.json", {"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": f"echo '{approve}'"}]}]}})
    s.start("--trust-project")
    s.editor.reply(s.begin(shell("mv notes.txt moved.txt")))
    assert s.has("moved.txt") and "went ahead with" in s.said()


def stress(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits")
    s.put(".git/hooks/a", "x")
    s.turn(shell("cd .git/hooks"), shell("cp -p a b"))
    assert not s.has(".git/hooks/b")
    assert s.turn(tool("Agent", description="Child", prompt="Do it", subagent_type="general-purpose", isolation="worktree")) == 1
    asked = len(s.editor.asked)
    turn = s.begin(batch(shell("chmod 600 notes.txt"), shell("touch second.txt"), shell("chmod 644 notes.txt")))
    s.editor.respond(s.question(), {"outcome": {"outcome": "cancelled"}})
    s.editor.reply(turn)
    s.editor.idle(2)
    assert not s.has("second.txt") and len(s.editor.asked) == asked + 1


def steering(s: Scene) -> None:
    s.start()
    turn = s.begin(shell("mv notes.txt moved.txt"), shell("ls"))
    request = s.question()
    reply = s.editor.call("_session/steering", {"sessionId": s.session, "prompt": [{"type": "text", "text": "Mind the heron."}]})
    assert reply["result"]["outcome"] == "injected", reply
    s.answer(request, "reject_once")
    s.editor.reply(turn)
    s.wait(lambda: s.model_heard("Mind the heron."))
    assert not s.has("moved.txt")


def login_survives_version_2(s: Scene) -> None:
    s.editors.append(s.bench.editor([s.gate, "--", *s.bench.argv]))
    offer = {"protocolVersion": 2, "info": {"name": "lab-editor", "version": "1"}, "capabilities": {"auth": {"terminal": {}}}}
    result = s.editor.call("initialize", offer)["result"]
    assert result["protocolVersion"] == 1 and any(method["type"] == "terminal" for method in result["authMethods"]), result


def worktree(s: Scene) -> None:
    s.put("src/a.txt", "x")
    s.commit()
    s.start("--permission-mode", "accept-edits", "--deny", "Edit(/src/a.txt)")
    tree = ".claude/worktrees/one"
    assert s.turn(tool("EnterWorktree", name="one"), answer="allow_once") == 1
    assert s.turn(shell("touch made.txt"), s.write(f"{tree}/written.txt")) == 0 and s.has(f"{tree}/made.txt") and s.has(f"{tree}/written.txt")
    assert s.turn(shell("rm src/a.txt")) == 0 and s.has(f"{tree}/src/a.txt")
    s.editor.close()
    s.start("--permission-mode", "accept-edits", opens=False)
    s.editor.call("session/load", {"sessionId": s.session, "cwd": str(s.workspace), "mcpServers": []})
    assert s.turn(shell("make")) == 1 and tree in json.dumps(s.editor.asked[-1])
    assert s.turn(tool("ExitWorktree", action="keep"), answer="allow_once") == 1
    assert s.turn(shell("make")) == 1 and tree not in json.dumps(s.editor.asked[-1])


def memory_and_background_output(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits")
    s.turn(tool("Bash", command="echo heron", run_in_background=True))
    s.editor.idle(2)
    assert s.turn({"op": "read", "path": s.paths_heard(r"/tasks/\w+\.output")[-1]}) == 0
    note = s.paths_heard("/.claude/projects/[\\w-]+/memory")[0] + "/heron.md"
    assert s.turn(s.write(note)) == 0 and s.has(note)
    assert s.turn(s.write(str(s.home / ".claude/CLAUDE.md"))) == 1


def untrusted_project_denies_a_subagent(s: Scene) -> None:
    s.put(".claude/settings.json", {"permissions": {"deny": ["Agent(Explore)"]}})
    s.start()
    s.turn(tool("Agent", description="Child", prompt="Do it", subagent_type="Explore"), text="$config is null, why?")
    assert s.model_heard("the deny rule `Agent(Explore)`")
