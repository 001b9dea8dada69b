"""Codex: plan, subagents, side doors and stress."""
from __future__ import annotations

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
    assert not s.has("linked.txt") and "input to a running program" in s.transcript.read_text()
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


def stress_approved_git_add(s: Scene) -> None:
    s.start()
    assert s.turn(shell("git add notes.txt"), answer="allow_once") == 1 and s.has(".git/index")


def steering(s: Scene) -> None:
    claude.steering(s)


def denial_in_a_subagent(s: Scene) -> None:
    s.start("--deny", "Bash(ln *)")
    assert s.turn(_spawn(), shell("ln notes.txt a", subagent=True)) == 0 and not s.has("a")
    assert s.model_heard("Bash(ln *)")
