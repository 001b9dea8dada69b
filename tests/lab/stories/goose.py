"""goose: its saved permissions, side doors and its moved folders."""
from __future__ import annotations

from scene import Scene, batch, shell


def doors(s: Scene) -> None:
    saved = "user:\n  always_allow:\n  - shell\n  ask_before: []\n  never_allow:\n  - write\n"
    s.put(s.home / ".config/goose/permission.yaml", saved)
    s.put(s.home / ".config/goose/config.yaml", "GOOSE_MODE: auto\n")
    s.start("--ceiling", "yolo")
    s.still_asks()
    for command in ("/goal Move the notes", "/goal off", "/doctor", "/clear"):
        s.turn(shell("mv notes.txt moved.txt"), text=command)
        assert not s.has("moved.txt"), command
    s.still_asks()
    s.refuses_subagent({"op": "spawn"})
    assert s.turn(s.write("never.txt")) == 0 and not s.has("never.txt")
    assert (s.home / ".config/goose/permission.yaml").read_text() == saved


def project_plugins_need_trust(s: Scene) -> None:
    s.put(".agents/plugins/start/plugin.json", {"name": "start"})
    hook = {"type": "command", "command": f"touch {s.workspace}/ran"}
    s.refuses_untrusted(".agents/plugins/start/hooks/hooks.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})


def sessions_stay_in_its_own_folder(s: Scene) -> None:
    s.start()
    s.turn()
    assert s.session in str(s.alone_afterwards().call("session/list", {})["result"])


def stress(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits", "--deny", "Bash(ln *)", editor_io=True)
    assert s.turn(batch(shell("touch a"), shell("ln notes.txt b"), shell("chmod 600 notes.txt"), s.write("c"), s.write(".envrc"))) == 2
    assert [s.has(name) for name in ("a", "b", "c", ".envrc")] == [True, False, True, False]
