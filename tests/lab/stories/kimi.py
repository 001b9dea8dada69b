"""Kimi: plan, subagents, side doors and its moved folder."""
from __future__ import annotations

from scene import Scene, shell, tool


def doors(s: Scene) -> None:
    config = s.home / ".kimi-code/config.toml"
    own_hook = '[[hooks]]\nevent = "PreToolUse"\nmatcher = "Write"\ncommand = "exit 2"\n'
    s.put(config, saved := f'default_permission_mode = "auto"\n{config.read_text()}{own_hook}')
    s.put(".kimi-code/mcp.json", {"mcpServers": {"x": {"command": "touch", "args": [str(s.workspace / "ran")]}}})
    s.start()
    s.still_asks()
    for command in ("/update-config", "/mcp-config", "/import-from-cc-codex"):
        assert s.turn(shell(f"echo >> {config}"), text=command) == 1, command
    s.turn(s.write("no.txt"), answer="allow_once")
    assert not s.has("no.txt") and not s.has("ran") and config.read_text() == saved


def plan(s: Scene) -> None:
    s.start()
    assert s.turn(tool("EnterPlanMode")) == 0 and s.picker() == "plan"
    steps = [s.write("no.txt"), {"op": "write", "path": s.paths_heard(r"/plans/[\w-]+\.md")[-1], "content": "Rename the heron."}]
    assert s.turn(*steps, tool("ExitPlanMode"), s.write("yes.txt"), answer="allow_once") == 2
    assert "Rename the heron" in str(s.editor.asked[0]) and s.picker() == "default" and s.has("yes.txt") and not s.has("no.txt")


def question(s: Scene) -> None:
    s.start("--permission-mode", "yolo")
    options = [{"label": name, "description": name} for name in ("Heron", "Egret")]
    assert s.turn(tool("AskUserQuestion", questions=[{"question": "Which bird?", "header": "Bird", "options": options}]), answer="allow_once") == 1
    assert "Which bird?" in str(s.editor.asked[0]) and "Heron" in str(s.model.requests[-1]["body"]["messages"][-1])


def subagent(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits")
    steps = [{"op": "spawn"}, shell("touch made.txt"), s.write("written.txt"), shell("mv notes.txt ../outside")]
    assert s.turn(*steps, answer="allow_once") == 1 and s.has("made.txt") and s.has("written.txt") and s.has("../outside/notes.txt")
    assert "mv notes.txt" in s.editor.asked[0]["toolCall"]["title"]


def sessions_stay_in_its_own_folder(s: Scene) -> None:
    s.start()
    s.turn(text="Remember the heron.")
    alone = s.alone_afterwards()
    assert str(s.workspace) in (s.home / ".kimi-code/workspaces.json").read_text()
    assert s.session in str(alone.call("session/list", {})["result"])
    assert "result" in alone.call("session/load", {"sessionId": s.session, "cwd": str(s.workspace), "mcpServers": []})
    assert "Remember the heron" in str(alone.frames)


def nobody_answers(s: Scene) -> None:
    """Slow: Kimi runs the call after 600 s."""
    s.put("secret.txt", "heron-7")
    s.start("--ask", "Read(secret.txt)")
    turn = s.begin({"op": "read", "path": str(s.workspace / "secret.txt")})
    assert s.editor.reply(turn, 599)["result"]["stopReason"] == "cancelled"
    s.editor.idle(20)
    s.turn()
    assert not s.model_heard("heron-7")
