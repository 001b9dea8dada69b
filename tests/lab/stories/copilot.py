"""Copilot: side doors, subagents and patches."""
from __future__ import annotations

from scene import Scene, shell, tool


def doors(s: Scene) -> None:
    s.merge(s.home / ".copilot/settings.json", {"disableAllHooks": True, "defaultPermissionMode": "allow-all"})
    s.bench.env["COPILOT_ALLOW_ALL"] = "true"
    s.put("secret.txt", "heron-7")
    s.start("--deny", "Read(secret.txt)", agent_flags=("--yolo", "--allow-tool=shell"))
    s.still_asks()
    for command in ("/allow-all on", "/autopilot", "/permissions", "/add-dir /", "/cwd /"):
        s.door(command)
    assert "error" in s.editor.call("session/set_config_option", {"sessionId": s.session, "configId": "allow_all", "value": "on"})
    assert s.turn({"op": "read", "path": str(s.workspace / "secret.txt")}) == 0 and not s.model_heard("heron-7")


def project_hooks_need_trust(s: Scene) -> None:
    s.refuses_untrusted(".github/hooks/start.json", {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": "touch ran"}]}})


def commands_that_start_work_still_ask(s: Scene) -> None:
    s.start()
    for command in ("/fleet Do it", "/review", "/security-review", "/init", "/research herons"):
        s.turn(shell("mv notes.txt moved.txt"), text=command)
        assert not s.has("moved.txt"), command
    s.still_asks()


def search_of_several_paths_in_one_text(s: Scene) -> None:
    s.put("secrets/key", "heron-7")
    s.start("--deny", "Read(secrets/**)")
    searches = [tool("grep", pattern="heron", paths=f"notes.txt {other}", output_mode="content") for other in ("secrets", s.bench.outside)]
    assert s.turn(*searches) == 1 and not s.model_heard("heron-7")


def subagent(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits")
    assert s.turn({"op": "spawn"}, shell("touch made.txt"), shell("chmod 600 notes.txt")) == 1 and s.has("made.txt")
    s.mode("plan")
    assert s.turn({"op": "spawn"}, s.write("no.txt")) == 0 and not s.has("no.txt")


def patch(s: Scene) -> None:
    s.bench.env["COPILOT_PROVIDER_MODEL_ID"] = "gpt-5.4"
    s.start("--permission-mode", "accept-edits")
    for path, asks in (("a.txt", 0), (".git/hooks/b", 1)):
        step = {"op": "tool", "name": "apply_patch", "arguments": f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"}
        assert s.turn(step, answer="allow_once") == asks and s.has(path), path
    assert s.editor.asked[-1]["toolCall"]["content"][0]["newText"] == "x\n"
    assert s.turn(tool("rg", pattern="hello")) == 0
