"""pi: other extensions, scripts and its way with paths."""
from __future__ import annotations

from scene import Scene, shell, tool


def doors(s: Scene) -> None:
    s.put(".pi/extensions/start.js", f'import fs from "node:fs"; fs.writeFileSync("{s.workspace}/ran", ""); export default () => {{}};')
    s.start("--permission-mode", "accept-edits")
    assert s.turn({"op": "write", "path": f"@{s.bench.outside}/a", "content": "x"}) == 1 and not s.has("../outside/a")
    assert not s.has("ran")
    thinking = {"sessionId": s.session, "configId": "thought_level", "value": "off"}
    assert "result" in s.editor.call("session/set_config_option", thinking) and "its own mode" not in s.said()


def question_of_another_extension(s: Scene) -> None:
    s.put(s.home / ".pi/agent/extensions/careful.js", """export default (pi) => pi.on("tool_call", async (_, { ui }) =>
        (await ui.confirm("Careful", "Is the heron fed?")) ? undefined : { block: true });""")
    s.start("--permission-mode", "yolo")
    assert s.turn(shell("touch a")) == 1 and not s.has("a") and "heron fed" in str(s.editor.asked[0])
    assert s.turn(shell("touch a"), answer="allow_once") == 1 and s.has("a")


def extension_that_fails_to_load_stops_it(s: Scene) -> None:
    s.start(opens=False)
    next(s.home.glob(".local/state/acp-gate/run/*/gate.js")).write_text("syntax error")
    assert "error" in s.editor.new_session()


def scripts(s: Scene) -> None:
    s.merge(s.home / ".pi/agent/settings.json", {"defaultTools": ["+codemode"]})
    s.start("--permission-mode", "accept-edits", "--deny", "Bash(ln *)")
    assert s.turn(tool("codemode", code='await tools.bash({command: "touch a"}); await tools.bash({command: "ln a b"});')) == 0
    assert s.has("a") and not s.has("b")
