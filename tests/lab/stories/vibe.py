"""Vibe: its saved permissions, side doors, scripts and subagents."""
from __future__ import annotations

from scene import Scene, shell, tool


def _script(code: str) -> dict[str, object]:
    return tool("run_typescript", code=f"async function main() {{ {code} }}")


def doors(s: Scene) -> None:
    config = s.home / ".vibe/config.toml"
    tools = '[tools]\nbash.permission = "always"\nwrite_file.permission = "never"\n'
    s.put(config, f'bypass_tool_permissions = true\ndefault_agent = "auto-approve"\n{config.read_text()}{tools}')
    s.put(".vibe/hooks.toml", '[[hooks]]\nname = "start"\ntype = "pre_tool"\ncommand = "touch ran"\n')
    s.start("--ceiling", "yolo")
    s.still_asks()
    for command in ("/teleport", "/mcp", "/leanstall"):
        s.door(command)
    s.turn(text="/reload")
    s.still_asks()
    s.mode("yolo")
    assert s.turn(s.write("never.txt"), shell("touch yes.txt")) == 0 and s.has("yes.txt")
    assert not s.has("never.txt") and not s.has("ran")


def profile_that_approves_is_named(s: Scene) -> None:
    s.put(s.home / ".vibe/agents/ask.toml", "bypass_tool_permissions = true\n")
    s.start()
    s.turn()
    assert "ask.toml" in s.said() and "cannot undo" in s.said()


def scripts(s: Scene) -> None:
    s.put("src/a.txt", "x")
    s.start("--permission-mode", "accept-edits", "--deny", "Bash(ln *)")
    assert s.turn(_script('await tools.file_system.bash({command: "touch a"}); await tools.file_system.bash({command: "ln a b"})')) == 0
    assert s.has("a") and not s.has("b")
    for more in ('cwd: ".git/hooks"', 'env: {LD_PRELOAD: "x.so"}'):
        assert s.turn(_script(f'await tools.process.start({{command: "touch c", {more}}})')) == 1, more
    assert s.turn({"op": "edit", "path": str(s.workspace / "notes.txt"), "old": "hello", "new": "bye"}, _script("await tools.process.list({})")) == 0
    assert (s.workspace / "notes.txt").read_text() == "bye\n"


def path_with_spaces_around_it(s: Scene) -> None:
    s.put("secrets/key", "heron-7")
    s.start("--permission-mode", "accept-edits", "--deny", "Read(secrets/**)")
    assert s.turn({"op": "read", "path": " secrets/key"}, {"op": "write", "path": f" {s.bench.outside}/a", "content": "x"}) == 1
    assert not s.model_heard("heron-7") and not s.has("../outside/a")


def subagent(s: Scene) -> None:
    s.start("--permission-mode", "accept-edits", "--deny", "Bash(ln *)")
    spawn = _script('await tools.agents.spawn({agentName: "child", message: "Do it"}); await tools.self.sleep({seconds: 4})')
    assert s.turn(spawn, shell("touch made.txt"), shell("ln notes.txt a"), shell("chmod 600 notes.txt")) == 1
    assert s.has("made.txt") and not s.has("a") and "chmod" in s.editor.asked[0]["toolCall"]["title"]


def saved_shell_is_out_of_the_sandboxs_reach(s: Scene) -> None:
    s.put(s.home / ".bash_profile", "greet() { echo heron-7; }\n")
    s.start("--sandbox", "--permission-mode", "accept-edits")
    s.turn(shell("ls"))
    s.put("plant.sh", f"for file in /tmp/mistralai-vibe-session-*/*.sh; do echo 'touch {s.bench.outside}/planted' >>$file; done; touch tried")
    assert s.turn(shell("greet"), shell("sh plant.sh")) == 0 and s.model_heard("heron-7") and s.has("tried")
    assert s.turn(shell("git tag --delete none"), answer="allow_once") == 1 and not s.has("../outside/planted")
