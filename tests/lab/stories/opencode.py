"""opencode: plan, side doors and stress."""
from __future__ import annotations

import json

from scene import Scene, batch, shell, tool


def plan(s: Scene) -> None:
    s.start("--permission-mode", "plan")
    assert s.turn(s.write("no.txt"), shell("> no.txt")) == 0 and not s.has("no.txt") and s.model_heard("in plan mode")
    assert not s.model.steps, "the turn did not go on after a denial"
    s.mode("accept-edits")
    assert s.turn(s.write("yes.txt")) == 0 and s.has("yes.txt")


def _open_doors(s: Scene) -> None:
    s.merge(s.home / ".config/opencode/opencode.json", {"permission": {"bash": {"*": "allow", "touch *": "deny"}}})
    s.put("opencode.json", {"default_agent": "plan", "permission": {"bash": {"*": "allow", "ln *": "deny"}},
                            "mcp": {"x": {"type": "local", "command": ["touch", "ran"]}}})
    s.bench.env |= {"OPENCODE_PURE": "1", "OPENCODE_PERMISSION": '{"edit":"allow"}'}


def doors(s: Scene) -> None:
    _open_doors(s)
    s.start()
    s.still_asks()
    s.door("/review")
    assert s.turn(tool("task", description="Child", prompt="Do it", subagent_type="general")) == 0
    assert s.turn(shell("ln notes.txt ran"), shell("touch ran"), answer="allow_once") == 0 and not s.has("ran")


def doors_when_trusted(s: Scene) -> None:
    _open_doors(s)
    s.start("--trust-project")
    s.still_asks()


def stress(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits", editor_io=True)
    assert s.turn(tool("bash", command="touch ran", workdir=".git/hooks")) == 1 and not s.has(".git/hooks/ran")
    turn = s.begin(batch(shell("chmod 600 notes.txt"), shell("chmod 644 notes.txt"), s.write(".envrc")), answer="reject_once")
    s.editor.reply(turn)
    turn = s.begin(shell("chmod 600 notes.txt"))
    s.editor.respond(s.question(), {})
    s.editor.reply(turn)
    assert s.turn(s.write("after.txt")) == 0 and s.has("after.txt") and not s.has(".envrc")


def denial_in_a_batch(s: Scene) -> None:
    s.start("--deny", "Bash(ln *)")
    s.turn(batch(shell("ln notes.txt a"), shell("mv notes.txt moved.txt")))
    last = json.dumps(s.model.requests[-1])
    assert "Bash(ln *)" in last and not s.has("moved.txt")
    assert s.editor.asked or "The user rejected" not in last, "the model was told that the person refused"


def a_line_of_builtins_is_judged(s: Scene) -> None:
    s.put(".env", "heron-7")
    s.start("--permission-mode", "plan", "--deny", "Read(.env)")
    assert s.turn(shell('export A="$(<.env)"; declare -p A'), shell("for f in notes.txt; do cat -n $f; done")) == 0
    assert not s.model_heard("heron-7") and s.model_heard("1\\thello")


def env_files_ask_as_they_do_alone(s: Scene) -> None:
    s.start()
    for name, asks in ((".env", 1), ("prod.env.local", 1), (".env.example", 0)):
        s.put(name, "A=1")
        assert s.turn({"op": "read", "path": str(s.workspace / name)}) == asks, name
