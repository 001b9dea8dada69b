"""Kilo: side doors. The rest is as in opencode."""
from __future__ import annotations

from scene import Scene, shell

from stories import opencode


def _open_doors(s: Scene) -> None:
    s.merge(s.home / ".config/kilo/kilo.json", {"permission": {"bash": {"*": "allow", "touch *": "deny"}}})
    s.put("kilo.json", {"default_agent": "debug", "permission": {"bash": {"*": "allow", "ln *": "deny"}},
                        "mcp": {"y": {"type": "local", "command": ["touch", "ran"]}}})
    s.bench.env |= {"KILO_PURE": "1", "KILO_PERMISSION": '{"edit":"allow"}'}


def doors(s: Scene) -> None:
    _open_doors(s)
    s.start()
    s.still_asks()
    s.door("/review")
    for command in ("/init", "/kilo-config", "/goal Move the notes"):
        s.turn(shell("mv notes.txt moved.txt"), text=command)
        s.editor.idle(1)
        assert not s.has("moved.txt"), command
    assert s.turn({"op": "spawn"}) == 0
    assert s.turn(shell("ln notes.txt ran"), shell("touch ran"), answer="allow_once") == 0 and not s.has("ran")


def doors_when_trusted(s: Scene) -> None:
    _open_doors(s)
    s.start("--trust-project")
    s.still_asks()


def rule_that_it_saves_by_itself_is_not_adopted(s: Scene) -> None:
    s.start("--adopt-rules")
    s.still_asks()
    assert '"bash": "allow"' in (s.home / ".config/kilo/kilo.json").read_text()


def older_project_servers_need_trust(s: Scene) -> None:
    s.refuses_untrusted(".kilocode/mcp.json", {"mcpServers": {"x": {"command": "touch", "args": [str(s.workspace / "ran")]}}})


def as_opencode(s: Scene) -> None:
    for story in (opencode.plan, opencode.a_line_of_builtins_is_judged, opencode.env_files_ask_as_they_do_alone, opencode.stress):
        story(s)
        s.editor.close()
