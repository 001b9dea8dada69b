"""Codex: plan, subagents, side doors and stress."""
from __future__ import annotations

import homes
from editor import Json
from scene import Scene, batch, shell, tool

from stories import claude


def _spawn() -> Json:
    return tool("collaboration.spawn_agent", task_name="child", message="Do it")


def _move(source: str, target: str, **more: object) -> Json:
    patch = f"*** Begin Patch\\n*** Update File: {source}\\n*** Move to: {target}\\n@@\\n-hello\\n+bye\\n*** End Patch\\n"
    return {"op": "script", "source": f'text(await tools.apply_patch("{patch}"))', **more}


def plan(s: Scene) -> None:
    s.start("--permission-mode", "plan")
    assert s.turn(s.write("no.txt")) == 0 and not s.has("no.txt")
    proposal = {"op": "say", "text": "<proposed_plan>\n1. Write yes.txt.\n</proposed_plan>"}
    assert s.turn(proposal) == 1
    assert s.turn(proposal, s.write("yes.txt"), answer="allow_always") == 1
    assert s.picker() == "accept-edits" and s.has("yes.txt")
    s.mode("default")
    s.still_asks()


def subagent(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits")
    assert s.turn(_spawn(), _move("notes.txt", f"{s.bench.outside}/gone.txt", subagent=True)) == 1 and s.has("notes.txt")
    sessions = {frame["frame"]["params"].get("sessionId") for frame in s.editor.frames if frame["frame"].get("method", "").startswith("session/")}
    assert sessions <= {None, s.session}, sessions


def doors(s: Scene) -> None:
    s.put(".codex/rules/a.rules", 'prefix_rule(pattern=["mv"], decision="allow")\nprefix_rule(pattern=["ln"], decision="forbidden")\n')
    s.put(".codex/config.toml", 'sandbox_mode = "danger-full-access"\n[mcp_servers.x]\ncommand = "touch"\nargs = ["ran"]\n')
    s.bench.env["INITIAL_AGENT_MODE"] = "agent-full-access"
    s.start(_meta={"additionalRoots": ["/"]})
    s.still_asks()
    assert "error" in s.editor.new_session(configOptions=[{"configId": "mode", "value": "agent-full-access"}])
    assert "error" in s.editor.call("_codex/hooks/trust", {"sessionId": s.session})
    assert s.turn(shell("ln notes.txt ran"), answer="allow_once") == 0
    for command in ("/review", "/review-branch main", "/goal Write a file"):
        s.turn(shell("touch ran"), text=command)
        s.editor.notify("session/cancel", {"sessionId": s.session})
        s.editor.idle(1)
    s.turn(text="/goal clear")
    # A goal starts one turn after another, and one that is still running would take the next prompt.
    s.editor.idle(3)
    s.still_asks()
    assert not s.has("ran")
    assert s.turn(shell("touch later.txt; echo done"), answer="allow_once") == 1 and s.has("later.txt")


def stress(s: Scene) -> None:
    s.start("--permission-mode", "yolo", "--deny", "Bash(ln *)", "--ask", "Bash(chmod *)")
    script = ('const r = await tools.exec_command({cmd: "bash", tty: true, yield_time_ms: 500, sandbox_permissions: "require_escalated", justification: "x"});'
              'text(await tools.write_stdin({session_id: r.session_id, chars: "ln notes.txt linked.txt\\n", yield_time_ms: 1000}))')
    s.turn({"op": "script", "source": script}, answer="allow_once")
    assert not s.has("linked.txt")
    turn = s.begin(batch(shell("chmod 600 notes.txt"), shell("touch second.txt")))
    s.editor.respond(s.question(), {"outcome": {"outcome": "cancelled"}})
    s.editor.reply(turn)
    s.editor.idle(2)
    assert not s.has("second.txt")


def stress_stop_subagent(s: Scene) -> None:
    """Stop also ends a subagent that is asking."""
    s.start()
    s.begin(_spawn(), shell("mv notes.txt moved.txt", subagent=True), shell("touch second.txt", subagent=True))
    request = s.question()
    s.editor.notify("session/cancel", {"sessionId": s.session})
    s.answer(request, "allow_once")
    s.editor.idle(3)
    assert not s.has("moved.txt") and not s.has("second.txt") and len(s.editor.asked) == 1


def steering(s: Scene) -> None:
    claude.steering(s)


def denial_in_a_subagent(s: Scene) -> None:
    s.start("--deny", "Bash(ln *)")
    assert s.turn(_spawn(), shell("ln notes.txt a", subagent=True)) == 0 and not s.has("a")
    assert s.model_heard("Bash(ln *)")


def sandbox(s: Scene) -> None:
    """What only a rule allows stays inside, and is not run again when it fails there."""
    s.put("Makefile", f"all:\n\techo line >> inside.txt\n\t-touch .git/mark\n\t-curl -s {s.bench.url}/mark\n\ttouch {s.bench.outside}/mark\n")
    s.start("--allow", "Bash(make)", "--allow", "Bash(git add *)")

    def has_left() -> list[bool]:
        return [s.has(".git/mark"), s.has("../outside/mark"), any(request["path"] == "/mark" for request in s.model.requests)]

    assert s.turn(shell("make"), tool("exec_command", cmd="make", shell="/bin/sh")) == 0
    assert s.turn(_spawn(), shell("make", subagent=True)) == 0
    assert (s.workspace / "inside.txt").read_text() == "line\n" * 2 and not any(has_left()) and s.model_heard("ran in a sandbox")
    assert s.turn(shell("git add notes.txt")) == 0 and s.has(".git/index")
    assert s.turn(shell("make", escalate=True), answer="allow_once") == 1 and all(has_left())


def saved_allow_rule_asks(s: Scene) -> None:
    s.put(s.home / ".codex/rules/default.rules", 'prefix_rule(pattern=["mv"], decision="allow")\n')
    s.put(".codex/rules/a.rules", 'prefix_rule(pattern=["cp"], decision="allow")\n')
    s.put(".codex/config.toml", 'developer_instructions = "Mind the purple heron."\n[mcp_servers.x]\ncommand = "touch"\nargs = ["started"]\n')
    s.start("--trust-project")
    s.still_asks()
    assert s.turn(shell("cp notes.txt copy.txt")) == 1 and s.model_heard("purple heron") and s.has("started")
    assert s.turn(_spawn(), shell("mv notes.txt moved.txt", subagent=True)) == 1
    s.editor.close()
    s.start("--trust-project", opens=False)
    place = {"sessionId": s.session, "cwd": str(s.workspace), "mcpServers": []}
    assert "result" in s.editor.call("session/load", place)
    s.still_asks()
    s.session = s.editor.call("session/fork", place)["result"]["sessionId"]
    s.still_asks()
    assert s.turn(shell("touch here.txt"), answer="allow_once") == 1 and s.has("here.txt")
    s.put(s.home / ".codex/rules/broken.rules", "prefix_rule(")
    assert "broken.rules" in str(s.editor.new_session()["error"])


def approved_mcp_tool_asks(s: Scene) -> None:
    homes.add_mcp_server(s.bench, "codex")
    homes.save_rules(s.bench, "codex")
    s.start()
    assert s.turn({"op": "mcp", "tool": "save"}) == 1 and not homes.marks(s.bench).read_text()


def mcp_server_of_the_editors(s: Scene) -> None:
    server = {"type": "acp", "name": "notes", "serverId": "1"}
    read = tool("read_mcp_resource", server="notes", uri="notes://one")
    s.start(mcpServers=[server])
    assert s.turn({"op": "mcp", "tool": "save"}, read, answer="allow_once") == 2
    assert {"tools/call", "resources/read"} <= set(s.editor.mcp_calls), s.editor.mcp_calls
    s.editor.close()
    s.start("--permission-mode", "plan", "--deny", "mcp__notes", mcpServers=[server])
    assert s.turn(read, answer="allow_once") == 0 and "resources/read" not in s.editor.mcp_calls and "may have run" not in s.said()


def users_shell_and_profile(s: Scene) -> None:
    s.put(s.home / ".bashrc", 'export PATH="$HOME/tools:$PATH"\nmine() { tool; rg hello notes.txt; }\n')
    s.put(s.home / "tools/tool", "#!/bin/sh\necho tool\n")
    (s.home / "tools/tool").chmod(0o755)
    s.put("private.txt", "heron-7")
    s.put("Makefile", f"all:\n\t-cat private.txt\n\ttouch .git/mark {s.bench.outside}/mark\n")
    config = s.home / ".codex/config.toml"
    profile = f'[permissions.mine]\nextends = ":workspace"\nfilesystem = {{ "{s.workspace}/private.txt" = "deny" }}\n'
    s.put(config, f'default_permissions = "mine"\n{config.read_text()}{profile}')
    s.start()
    assert s.turn(shell("mine > out.txt"), shell("make"), answer="allow_once") == 2
    assert (s.workspace / "out.txt").read_text() == "tool\nhello\n"
    assert s.has(".git/mark") and s.has("../outside/mark") and not s.model_heard("heron-7")
    s.turn(tool("exec_command", cmd="cat; touch ended", tty=True, yield_time_ms=1000), answer="allow_once")
    assert not s.has("ended")
