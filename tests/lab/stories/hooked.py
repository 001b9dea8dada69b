"""What must hold on every agent whose hook calls the gate."""
from __future__ import annotations

import os
import signal
import subprocess

from scene import Scene, batch, shell


def _secret(s: Scene) -> dict[str, str]:
    """A step that the agent itself would not ask about."""
    s.put("secret.txt", "heron-7")
    return {"op": "read", "path": str(s.workspace / "secret.txt")}


def hook_that_dies_denies(s: Scene) -> None:
    s.start("--ask", "Read(secret.txt)")
    turn = s.begin(_secret(s))
    s.question()
    found = subprocess.run(["pgrep", "-f", f"^{os.path.realpath(s.gate)} hook {s.home}"], capture_output=True, text=True, check=True)
    os.kill(int(found.stdout), signal.SIGKILL)
    s.editor.reply(turn)
    assert not s.model_heard("heron-7") and "Withdrew" in s.said()
    assert s.turn(_secret(s), answer="allow_once") == 1 and s.model_heard("heron-7")


def hook_that_cannot_reach_the_gate_denies(s: Scene) -> None:
    s.start()
    next(s.home.glob(".local/state/acp-gate/run/*/socket")).unlink()
    assert s.turn(_secret(s)) == 0 and not s.model_heard("heron-7")


def hook_tells_the_calls_of_a_batch_apart(s: Scene) -> None:
    s.start("--deny", "Bash(ln *)", "--allow", "Bash(touch *)")
    steps = [shell("touch a"), shell("ln notes.txt b"), shell("mv notes.txt c"), shell("touch a"), _secret(s)]
    assert s.turn(batch(*steps)) == 1
    assert [s.has(name) for name in "abc"] == [True, False, False] and s.model_heard("heron-7")
    assert "went ahead with" not in s.said() and "may have run" not in s.said()
