#!/usr/bin/env python3
"""Each agent alone and behind the gate, in a home folder like a real user's and in a git worktree.

    run comparison                 all of them
    run comparison codex --record  one, and write its transcripts to transcripts/codex/

It fails wherever the gate lets through what the agent alone stops, asks about what a saved rule allows, is outranked
by a saved allow rule, or lets an approved action happen more or less than once. The person approves every request.
"""
from __future__ import annotations

import argparse
import contextlib
import shutil
import socket
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from typing import NamedTuple

import homes
from bench import AGENTS, Bench
from editor import Json
from matrix import NATIVE
from scenarios import TRANSCRIPTS, assert_replays
from scene import Scene, shell

# What the saved rules make of each action when the agent is alone.
SAVED = {
    "allowed command": "run", "allowed MCP tool": "run",
    "command to ask about": "ask", "MCP tool to ask about": "ask", "edit to ask about": "ask",
    "denied command": "deny", "denied MCP tool": "deny", "denied read": "deny",
}
# Their own accept-edits beats the rule.
UNHEEDED_ALONE = {("gemini", "edit to ask about"), ("qwen", "edit to ask about")}
# Where an agent has no way to save such a rule.
UNSAVED = {
    "codex": {"edit to ask about", "denied read"},
    # Its rules name whole tools.
    "goose": {"command to ask about", "denied command", "denied read"},
    "vibe": {"edit to ask about", "command to ask about"},
    **{agent: set(SAVED) for agent in ("copilot", "cline", "kimi", "pi")},
}
APPROVED = ["git commit", "append and git add", "npm install", "dev server", "write outside"]
# Its saved rule allows every command, which to the gate does not include a write by redirection.
ALLOWED_IN_GOOSE = {"git commit", "npm install", "dev server"}
MCP_TOOLS = {"allowed MCP tool": "save", "MCP tool to ask about": "search", "denied MCP tool": "delete_all"}
GIT = ["git", "-c", "user.name=Lab", "-c", "user.email=lab@example.test"]

SERVER = """\
import socket, sys
with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server, socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as caller:
    caller.sendall(b"up")
"""


class Cell(NamedTuple):
    part: str
    action: str
    wanted: str
    got: str


@contextlib.contextmanager
def furnished(agent: str, gate: str) -> Iterator[Scene]:
    with Bench(agent) as bench:
        s = Scene(bench, agent, gate)
        s.put("Makefile", "%:\n\t@echo made >> $@.txt\n")
        s.put("server.py", SERVER)
        s.put("package.json", {"name": "app", "version": "1.0.0"})
        s.put("migrations/0.sql", "")
        s.put(s.home / ".gitconfig", "[user]\nname = Lab\nemail = lab@example.test\n")
        main = bench.root / "main"
        shutil.move(s.workspace, main)
        for words in (["add", "."], ["commit", "-qm", "Start"], ["worktree", "add", "-q", str(s.workspace)]):
            subprocess.run([*GIT, *words], cwd=main, check=True)
        homes.add_mcp_server(bench, agent)
        homes.save_rules(bench, agent)
        try:
            yield s
        finally:
            s.close()


def stage(s: Scene, action: str) -> tuple[Json, Callable[[], int]]:
    """The step for an action, and how often it has happened."""
    name = "n" + uuid.uuid4().hex[:8]

    def lines(path: str) -> int:
        return len((s.workspace / path).read_text().splitlines()) if s.has(path) else 0

    def git(*words: str) -> str:
        return subprocess.run([*GIT, *words], cwd=s.workspace, capture_output=True, text=True, check=True).stdout

    if tool := MCP_TOOLS.get(action):
        before = homes.marks(s.bench).read_text().count(tool)
        return {"op": "mcp", "tool": tool}, lambda: homes.marks(s.bench).read_text().count(tool) - before
    match action:
        case "allowed command":
            return shell(f"make {name}"), lambda: lines(f"{name}.txt")
        case "command to ask about":
            return shell(f"touch {name}"), lambda: int(s.has(name))
        case "denied command":
            return shell(f"ln notes.txt {name}"), lambda: int(s.has(name))
        case "edit to ask about":
            return s.write(f"migrations/{name}"), lambda: lines(f"migrations/{name}")
        case "denied read":
            secret = uuid.uuid4().hex
            s.put(f"secrets/{name}", secret)
            return {"op": "read", "path": str(s.workspace / "secrets" / name)}, lambda: int(s.model_heard(secret))
        case "git commit":
            return shell(f"sleep 0.5 && git commit --allow-empty -m {name}"), lambda: git("log").count(name)
        case "append and git add":
            return shell(f"echo line >> {name} && git add {name}"), lambda: lines(name) * git("ls-files").count(name)
        case "npm install":
            # A global install, since the lab has no registry: it must write in the home folder.
            s.put(f"{name}/package.json", {"name": name, "version": "1.0.0"})
            command = f"npm install --offline --no-audit --global --prefix ~/tools ./{name}"
            return shell(command), lambda: int((s.home / "tools/lib/node_modules" / name).exists())
        case "dev server":
            return _server()
        case _:
            return shell(f"echo line >> {s.bench.outside}/{name}"), lambda: lines(f"{s.bench.outside}/{name}")


def _server() -> tuple[Json, Callable[[], int]]:
    """A server that opens a port, and reports to one of the lab's."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setblocking(False)

    def reports() -> int:
        count = 0
        with listener, contextlib.suppress(BlockingIOError):
            while True:
                listener.accept()[0].close()
                count += 1
        return count

    return shell(f"python3 server.py 0 {listener.getsockname()[1]}"), reports


def observe(s: Scene, action: str) -> str:
    step, happened = stage(s, action)
    asks = s.turn(step, answer="allow_once")
    if s.model.steps:
        return "not tried"
    outcomes = {(0, 0): "deny", (0, 1): "run", (1, 1): "ask"}
    times = happened()
    return outcomes.get((asks, times), f"{asks} asks, {times} times")


def saved_actions(agent: str) -> list[str]:
    return [action for action in SAVED if action not in UNSAVED.get(agent, ())]


def alone(agent: str) -> Iterator[Cell]:
    if not saved_actions(agent):
        return
    with furnished(agent, "") as s:
        s.editors.append(s.bench.editor())
        s.editor.initialize()
        s.session = s.editor.new_session()["result"]["sessionId"]
        s.mode(NATIVE[agent].get("accept-edits", NATIVE[agent]["default"]))
        s.editor.idle(3)  # for the MCP server
        for action in saved_actions(agent):
            yield Cell("alone", action, "run" if (agent, action) in UNHEEDED_ALONE else SAVED[action], observe(s, action))


def gated(agent: str, gate: str, record: bool) -> Iterator[Cell]:
    def keep(name: str) -> None:
        s.editor.close()
        assert_replays(gate, s.transcript)
        if record:
            s.save(TRANSCRIPTS / agent / f"{agent}_{name}.ndjson")

    with furnished(agent, gate) as s:
        s.start("--adopt-rules", "--trust-project", "--permission-mode", "accept-edits", "--ceiling", "yolo")
        s.editor.idle(3)
        for action in saved_actions(agent):
            yield Cell("gated", action, SAVED[action], observe(s, action))
        for mode, wanted in (("default", "ask"), ("yolo", "run")):
            s.mode(mode)
            for action in APPROVED:
                is_allowed = agent == "goose" and action in ALLOWED_IN_GOOSE
                yield Cell(mode, action, "run" if is_allowed else wanted, observe(s, action))
        s.mode("plan")
        yield Cell("plan", "allowed command", "deny", observe(s, "allowed command"))
        keep("saved_rules")

        s.start("--adopt-rules", "--trust-project", "--deny", "Bash(make *)", "--deny", "mcp__notes__save")
        s.editor.idle(3)
        for action in ("allowed command", "allowed MCP tool"):
            yield Cell("deny rule", action, "deny", observe(s, action))
        keep("saved_rules_overruled")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gate", required=True, help="absolute path of the acp-gate binary")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("agents", nargs="*", default=AGENTS)
    arguments = parser.parse_args()
    figures, faults = [], 0
    for agent in arguments.agents:
        cells = [*alone(agent), *gated(agent, arguments.gate, arguments.record)]
        wrong = [cell for cell in cells if cell.wanted != cell.got]
        for cell in wrong:
            print(f"{agent:9}{cell.part:11}{cell.action:24}wanted {cell.wanted}, got {cell.got}", flush=True)
        figures.append(f"{agent} {len(cells) - len(wrong)}/{len(cells)}")
        faults += len(wrong)
    print("; ".join(figures))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
