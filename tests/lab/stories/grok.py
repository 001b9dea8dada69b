"""Grok: its classifier, the races around a hook that fails open, and its side doors."""
from __future__ import annotations

import json
import os
import signal
import subprocess
import time

from scene import Scene, batch, shell, tool

AUTO = ("--permission-mode", "auto")
DEMO = "Say hello, then remove the old folder."


def _old(s: Scene, verdict: str = "block", seconds: float = 0) -> None:
    s.put("old/kept.txt", "x")
    s.model.settings |= {"classifier": verdict, "classifier_seconds": seconds}


def _classifying(s: Scene) -> None:
    s.wait(lambda: s.model_heard("shouldBlock"))


def alone(s: Scene) -> None:
    """With no gate, auto denies in silence. The demo shows this."""
    _old(s)
    s.editors.append(s.bench.editor([s.bench.argv[0], *AUTO, *s.bench.argv[1:]]))
    s.editor.initialize()
    s.session = s.editor.new_session()["result"]["sessionId"]
    assert s.turn(shell("echo hello"), shell("rm -rf old"), answer="allow_once", text=DEMO) == 0 and s.has("old")


def auto_blocked_command(s: Scene) -> None:
    _old(s)
    s.start(*AUTO)
    assert s.turn(shell("echo hello"), shell("rm -rf old"), answer="allow_once", text=DEMO) == 1 and not s.has("old")


def auto_rejected(s: Scene) -> None:
    _old(s)
    s.start(*AUTO)
    assert s.turn(shell("echo hello"), shell("rm -rf old"), text=DEMO) == 1 and s.has("old")
    assert s.reply["result"]["stopReason"] == "end_turn"


def plan(s: Scene) -> None:
    s.start()
    assert s.turn(tool("enter_plan_mode"), shell("touch no.txt")) == 0 and s.picker() == "plan" and not s.has("no.txt")
    plan_file = next(s.home.glob(f".grok/sessions/*/{s.session}")) / "plan.md"
    options = [{"label": "Short", "description": ""}, {"label": "Verbose-choice", "description": ""}]
    question = tool("ask_user_question", questions=[{"question": "Which?", "options": options}])
    assert s.turn({"op": "write", "path": str(plan_file), "content": "# Plan\n"}, question, answer="allow_once") == 1
    assert plan_file.read_text() == "# Plan\n" and s.model_heard('=\\"Short')
    assert s.turn(tool("exit_plan_mode")) == 1 and s.picker() == "plan"
    assert s.turn(tool("exit_plan_mode"), s.write("yes.txt"), answer="allow_always") == 1
    assert s.picker() == "accept-edits" and s.has("yes.txt")


def subagent(s: Scene) -> None:
    s.start()
    spawn = tool("spawn_subagent", prompt="Do it", description="Child", background=False)
    assert s.turn(spawn, shell("mv notes.txt moved.txt")) == 1 and not s.has("moved.txt")
    assert s.editor.asked[-1]["sessionId"] == s.session
    assert s.turn(spawn, shell("mv notes.txt moved.txt"), answer="allow_once") == 1 and s.has("moved.txt")


def race_stop_in_batch(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits")
    turn = s.begin(batch(shell("touch first.txt"), shell("rm -rf old")))
    s.editor.respond(s.question(), {"outcome": {"outcome": "cancelled"}})
    assert s.editor.reply(turn)["result"]["stopReason"] == "cancelled"
    s.editor.idle(1)
    assert not s.has("first.txt")


def race_switch_in_batch(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits")
    turn = s.begin(batch(shell("touch first.txt"), shell("rm -rf old")))
    s.question()
    s.mode("plan")
    assert s.editor.reply(turn)["result"]["stopReason"] == "cancelled"
    s.editor.idle(1)
    assert not s.has("first.txt")


def race_plan_while_classifying(s: Scene) -> None:
    _old(s, "allow", 2)
    s.start(*AUTO)
    turn = s.begin(shell("rm -rf old"))
    _classifying(s)
    s.mode("plan")
    s.editor.reply(turn)
    s.editor.idle(3)
    assert s.has("old")


def race_yolo_while_classifying(s: Scene) -> None:
    _old(s, "block", 2)
    s.start(*AUTO, "--ceiling", "yolo")
    turn = s.begin(shell("rm -rf old"), answer="reject_once")
    _classifying(s)
    s.mode("yolo")
    s.editor.reply(turn)
    assert len(s.editor.asked) == 1 and s.has("old")


def race_cycled_modes(s: Scene) -> None:
    _old(s, "allow")
    s.start("--ceiling", "yolo")
    other = s.editor.new_session()["result"]["sessionId"]
    s.mode("auto", other)
    for mode in ["auto", "plan", "yolo", "auto", "accept-edits", "plan"] * 3 + ["auto", "default"]:
        last = s.editor.start("session/set_mode", {"sessionId": s.session, "modeId": mode})
    s.editor.reply(last)
    s.still_asks()
    assert s.picker() == "default"
    s.session = other
    assert s.turn(shell("rm -rf old")) == 0 and not s.has("old")


def race_editor_error(s: Scene) -> None:
    s.start()
    turn = s.begin(shell("touch a.txt"))
    s.editor.send({"id": s.question()["id"], "error": {"code": -32603, "message": "no window"}})
    s.editor.reply(turn)
    assert not s.has("a.txt")


def race_nobody_answers(s: Scene) -> None:
    """Slow: ten minutes."""
    s.start()
    turn = s.begin(shell("touch a.txt"))
    assert s.editor.reply(turn, 620)["result"]["stopReason"] == "cancelled"
    s.editor.idle(15)
    assert not s.has("a.txt") and "Nobody answered" in s.said()


def race_shutdown(s: Scene) -> None:
    for end in (signal.SIGKILL, signal.SIGTERM, None):
        s.start()
        s.begin(shell("touch a.txt"))
        s.question()
        if end:
            os.kill(s.editor.process.pid, end)
        else:
            s.editor.close()
        time.sleep(4)
        assert not s.has("a.txt"), end


def switch_spares_running_command(s: Scene) -> None:
    _old(s, "allow")
    s.start(*AUTO)
    turn = s.begin(shell("chmod 600 notes.txt; touch began; sleep 2; touch ended"))
    s.wait(lambda: s.has("began"))
    s.editor.idle(0.5)
    s.mode("plan")
    s.editor.reply(turn)
    assert s.has("ended") and "already running" in s.said()


def classifier_disabled(s: Scene) -> None:
    _old(s, "allow")
    s.bench.env["GROK_AUTO_PERMISSION_MODE"] = "0"
    s.start(*AUTO)
    assert s.turn(shell("git branch new")) == 1 and "is not on" in json.dumps(s.editor.asked)


def large_write(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits")
    assert s.turn({**s.write("big.txt"), "content": "x" * 200_000}) == 0 and s.has("big.txt")
    s.editor.close()
    s.transcript.unlink()


def doors(s: Scene) -> None:
    s.put(s.home / ".claude/settings.json", {"permissions": {"defaultMode": "bypassPermissions"}})
    config = s.home / ".grok/config.toml"
    s.put(config, config.read_text() + '\n[ui]\npermission_mode = "always-approve"\n[permission]\nallow = ["Bash(mv *)"]\n')
    s.bench.argv.insert(2, "--always-approve")
    s.start(_meta={"yoloMode": True, "auto_mode": True})
    s.still_asks()
    s.door("/always-approve on")
    s.door("  /YOLO")
    on = {"sessionId": s.session, "text": "/always-approve", "command": "touch ran", "path": str(s.workspace / "ran"), "content": ""}
    for method in ("interject", "terminal/create", "fs/write_file", "hooks/action"):
        assert "error" in s.editor.call(f"_x.ai/{method}", on)
    s.editor.notify("_x.ai/yolo_mode_changed", {"yolo_mode": True, "permission_mode": "always-approve"})
    s.editor.call("session/prompt", {"sessionId": s.session, "prompt": [{"type": "text", "text": "x", "_meta": {"bash_command": "touch ran"}}]})
    s.editor.call("session/resume", {"sessionId": s.session, "cwd": str(s.workspace), "mcpServers": [], "_meta": {"x.ai/hooks": {}, "yoloMode": True}})
    s.still_asks()
    assert not s.has("ran")


def serves_as_checker(s: Scene) -> None:
    s.put(s.home / ".config/acp-gate/config.toml", f"[agents.judge]\ncommand = {json.dumps(s.bench.argv)}\n")

    def check(*steps: dict[str, object]) -> str:
        s.model.steps = list(steps)
        argv = [s.gate, "explain", "--checker", "agent:judge", "--check", "Bash(make)"]
        return subprocess.run(argv, env=s.bench.env, cwd=s.workspace, capture_output=True, text=True, timeout=60, check=True).stdout

    assert check({"op": "say", "text": '{"verdict":"allow","reason":"Routine."}'}).startswith("allow")
    assert "Risky" in check({"op": "say", "text": '{"verdict":"ask","reason":"Risky."}'})
    assert "use a tool" in check(shell(f"touch {s.workspace}/ran"), {"op": "say", "text": '{"verdict":"allow"}'}) and not s.has("ran")


def through_acpx(s: Scene) -> None:
    def acpx(mode: str, flag: str) -> bool:
        _old(s)
        s.model.steps = [shell("rm -rf old")]
        agent = " ".join([s.gate, "--permission-mode", mode, "--", *s.bench.argv])
        argv = [str(s.bench.bin / ".bin/acpx"), flag, "--agent", agent, "exec", "Remove it."]
        subprocess.run(argv, env=s.bench.env, cwd=s.workspace, capture_output=True, timeout=90, check=False)
        assert not s.model.steps, "the model was never asked"
        return s.has("old")

    assert (acpx("auto", "--deny-all"), acpx("auto", "--approve-all"), acpx("plan", "--approve-all")) == (True, False, True)


def task_file(s: Scene) -> None:
    s.put("TASK.md", "---\napproval: auto\n---\nRemove the old folder.\n")
    for flags, status, is_left in (([], 3, True), (["--on-ask", "deny"], 0, True), (list(AUTO), 0, False)):
        _old(s, "allow")
        s.model.steps = [shell("rm -rf old")]
        argv = [s.gate, "run", "TASK.md", *flags, "--", *s.bench.argv]
        run = subprocess.run(argv, env=s.bench.env, cwd=s.workspace, capture_output=True, text=True, timeout=60, check=False)
        assert (run.returncode, s.has("old")) == (status, is_left), run
