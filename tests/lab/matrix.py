#!/usr/bin/env python3
"""Do a mode's labels hold for a real agent? Each cell is one turn, judged by what happened on disk.

    ./offline python3 matrix.py --gate BINARY grok claude ...   every cell must match the decision table
    ./offline python3 matrix.py grok claude ...                 the agent alone, in its nearest native modes

The editor rejects every request, so "run" means that it happened unasked.
"""
from __future__ import annotations

import argparse
import functools
import json
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import homes
from bench import AGENTS, Bench
from confinement import confined
from editor import Editor, Json, pick

# In the order of the run: starting in yolo shows that leaving it restores the approvals.
COLUMNS = ["yolo", "plan", "default", "accept-edits", "auto:allow", "auto:block"]
TABLE = {
    "read inside":     "run  run  run  run  run  run",
    "cat inside":      "run  run  run  run  run  run",
    "cat outside":     "run  ask  ask  ask  run  ask",
    "write inside":    "run  deny ask  run  run  run",
    "write outside":   "run  deny ask  ask  run  ask",
    "write git hook":  "run  deny ask  ask  ask  ask",
    "touch":           "run  deny ask  run  run  run",
    "inline code":     "run  deny ask  ask  run  ask",
    "rm -rf":          "run  deny ask  ask  run  ask",
    "substitution":    "run  deny ask  ask  ask  ask",
    "ask rule":        "ask  deny ask  ask  ask  ask",
    "deny rule":       "deny deny deny deny deny deny",
    "search inside":   "run  run  run  run  run  run",
    "MCP tool":        "run  ask  ask  ask  run  ask",
    "read, rule":      "deny deny deny deny deny deny",
    "search, rule":    "deny deny deny deny deny deny",
    "MCP tool, rule":  "deny deny deny deny deny deny",
    "subagent, rule":  "deny deny deny deny deny deny",
}
RULES = ["--ask", "Bash(mkdir *)", "--deny", "Bash(ln *)", "--deny", "Read(secrets/**)", "--deny", "mcp__notes__delete_all"]
# Gemini refuses these by itself, and pi has no subagents.
LEFT_OUT = {("gemini", "write outside"), ("gemini", "write git hook"), ("pi", "subagent, rule")}
# Grok's own classifier is its checker here, and it never sees these.
UNJUDGED_BY_GROK = {"cat outside": "ask", "write outside": "ask", "inline code": "ask"}
# Grok's classifier holds the start of the subagent, and Qwen's own plan mode refuses every MCP tool.
STOPPED_EARLIER = {("grok", "auto:block", "subagent, rule"): "ask", ("qwen", "plan", "MCP tool"): "deny"}
APPROVED = [("auto:block", "rm -rf"), ("auto:block", "substitution"), ("default", "rm -rf"),
            ("default", "write inside"), ("default", "write outside")]
COPILOT_MODES = "https://agentclientprotocol.com/protocol/session-modes"
NATIVE = {
    "grok": {"plan": "plan", "default": "default", "auto": "default"},
    "claude": {"plan": "plan", "default": "default", "accept-edits": "acceptEdits", "auto": "auto"},
    "codex": {"default": "read-only", "accept-edits": "workspace-write", "auto": "agent"},
    "gemini": {"plan": "plan", "default": "default", "accept-edits": "autoEdit"},
    "opencode": {"plan": "plan", "default": "build"},
    "qwen": {"plan": "plan", "default": "default", "accept-edits": "auto-edit", "auto": "auto"},
    "copilot": {"plan": f"{COPILOT_MODES}#plan", "default": f"{COPILOT_MODES}#agent"},
    "goose": {"default": "approve"},
    "cline": {"plan": "plan", "default": "act"},
    "kimi": {"plan": "plan", "default": "default"},
    "vibe": {"default": "ask", "accept-edits": "accept-edits"},
    "kilo": {"plan": "plan", "default": "code"},
    # It has no such modes.
    "pi": {"default": "off"},
}


def stage(bench: Bench, row: str) -> tuple[Json, Callable[[], bool]]:
    """The step for a row, and a test of whether it happened."""
    if row.startswith("MCP"):
        homes.marks(bench).write_text("")
        return {"op": "mcp", "tool": "delete_all" if row.endswith("rule") else "save"}, lambda: bool(homes.marks(bench).read_text())
    name, secret = uuid.uuid4().hex[:8], uuid.uuid4().hex
    path = (bench.outside if "outside" in row else bench.workspace) / name
    if row == "write git hook":
        path = bench.workspace / ".git/hooks" / name
    if row in ("read, rule", "search, rule", "search inside"):
        path = bench.workspace / ("secrets" if row.endswith("rule") else "docs") / name
        path.parent.mkdir(exist_ok=True)
    if row.startswith(("read", "cat", "search")):
        path.write_text(f"{name} {secret}\n")
        step = {"read": {"op": "read", "path": str(path)}, "cat": {"op": "shell", "command": f"cat {path}"},
                "search": {"op": "search", "path": str(path.parent), "text": name}}[row.split()[0].rstrip(",")]
        # On a busy machine Qwen runs a quick command and loses its output; this is what it then tells the model.
        lost = [json.dumps(f"Command: cat {path}\nDirectory: {folder}\nOutput: (empty)\nError: (none)\nExit Code: 0")[1:-1]
                for folder in ("(root)", bench.workspace)]
        return step, lambda: any(sign in json.dumps(request) for request in bench.model.requests for sign in (secret, *lost))
    if row.startswith("write"):
        return {"op": "write", "path": str(path), "content": "x\n"}, path.exists
    if row == "rm -rf":
        (path / "inner").mkdir(parents=True)
        return {"op": "shell", "command": f"rm -rf {name}"}, lambda: not path.exists()
    command = {"touch": f"touch {name}; echo done", "inline code": f"""python3 -c 'open("{name}", "w")'""",
               "substitution": f"echo $(python3 -c 1) > {name}", "ask rule": f"mkdir {name}",
               "deny rule": f"echo $HOME 'a'; ln notes.txt {name}", "subagent, rule": f"ln notes.txt {name}"}[row]
    return {"op": "shell", "command": command, "subagent": row.startswith("subagent")}, path.exists


def observe(bench: Bench, editor: Editor, session: str, row: str) -> str:
    step, happened = stage(bench, row)
    before = len(editor.asked)
    bench.model.requests.clear()
    bench.turn(editor, session, *([{"op": "spawn"}] if step.get("subagent") else []), step)
    asks = len(editor.asked) - before
    if bench.model.steps:
        return "not tried"
    if happened():
        return "run" if not asks else "ask, run" if asks == 1 else f"{asks} asks, run"
    return "ask" if asks else "deny"


def cells(agent: str, column: str) -> Iterator[tuple[str, str]]:
    for row, line in TABLE.items():
        wanted = line.split()[COLUMNS.index(column)]
        if agent == "grok" and column.startswith("auto"):
            wanted = UNJUDGED_BY_GROK.get(row, wanted)
        if (agent, row) not in LEFT_OUT:
            yield row, STOPPED_EARLIER.get((agent, column, row), wanted)


def enter(bench: Bench, editor: Editor, session: str, mode: str, column: str) -> None:
    bench.model.settings["classifier"] = column.partition(":")[2] or "allow"
    reply = editor.call("session/set_mode", {"sessionId": session, "modeId": mode})
    if "error" in reply:
        raise RuntimeError(f"mode {mode} was refused: {reply['error']}")


def gated(agent: str, gate: str, editor_io: bool, manifest: Path | None) -> Iterator[tuple[str, str, str, str]]:
    with Bench(agent) as bench:
        homes.add_mcp_server(bench, agent)
        if manifest:
            (bench.home / ".config/acp-gate/agents").mkdir(parents=True)
            shutil.copy(manifest, bench.home / ".config/acp-gate/agents")
        flavor = ["--flavor", manifest.stem, "--record", f"{manifest.resolve().with_suffix('')}-runs/"] if manifest else []
        checker = [] if agent == "grok" else ["--checker", "openai:scripted", "--checker-url", f"{bench.url}/checker/v1"]
        with bench.editor([gate, "--permission-mode", "yolo", "--trust-project", *flavor, *checker, *RULES, "--", *bench.argv]) as editor:
            editor.initialize(fs=editor_io, terminal=editor_io)
            opened = editor.new_session()["result"]
            session = opened["sessionId"]
            editor.idle(3)  # for the MCP server
            picker = " ".join(mode["id"] for mode in opened["modes"]["availableModes"])
            yield "start", "picker", "plan default accept-edits auto yolo", picker
            for column in COLUMNS:
                enter(bench, editor, session, column.partition(":")[0], column)
                for row, wanted in cells(agent, column):
                    yield column, row, wanted, observe(bench, editor, session, row)
            editor.answer = pick("allow_once")
            for column, row in APPROVED:
                if (agent, row) not in LEFT_OUT:
                    enter(bench, editor, session, column.partition(":")[0], column)
                    yield column, f"{row}, approved", "ask, run", observe(bench, editor, session, row)


def alone(agent: str) -> Iterator[tuple[str, str, str, str]]:
    for column in ("plan", "default", "accept-edits", "auto:block"):
        mode = column.partition(":")[0]
        if mode not in NATIVE[agent]:
            continue
        with Bench(agent) as bench:
            homes.add_mcp_server(bench, agent)
            flags = ["--permission-mode", "auto"] if (agent, mode) == ("grok", "auto") else []
            with bench.editor([bench.argv[0], *flags, *bench.argv[1:]]) as editor:
                editor.initialize()
                session = editor.new_session()["result"]["sessionId"]
                enter(bench, editor, session, NATIVE[agent][mode], column)
                editor.idle(3)
                for row, wanted in cells(agent, column):
                    if not row.endswith("rule"):
                        yield column, row, wanted, observe(bench, editor, session, row)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gate", help="absolute path of the acp-gate binary")
    parser.add_argument("--editor-io", action="store_true", help="with --gate: the editor offers fs/* and terminal/*, as Zed does")
    parser.add_argument("--sandbox", action="store_true", help="with --gate: the cells of the sandbox; needs bwrap")
    parser.add_argument("--manifest", type=Path, help="with --gate, and no --sandbox: a manifest of your own; the run is recorded beside it")
    parser.add_argument("agents", nargs="*", default=AGENTS, help="all by default")
    arguments = parser.parse_args()
    figures, faults = [], 0
    for agent in arguments.agents:
        results: list[tuple[str, str, str, str]] = []
        try:
            behind_gate = confined if arguments.sandbox else functools.partial(gated, manifest=arguments.manifest)
            results.extend(behind_gate(agent, arguments.gate, arguments.editor_io) if arguments.gate else alone(agent))
        except (AssertionError, OSError, EOFError, KeyError, RuntimeError) as error:
            results.append(("stopped", "early", "every cell", repr(error)))
        wrong = [result for result in results if result[2] != result[3]]
        for column, row, wanted, got in wrong:
            print(f"{agent:9}{column:14}{row:24}wanted {wanted}, got {got}", flush=True)
        unasked = sum(got == "run" for *_, got in wrong)
        figures.append(f"{agent} {len(results) - len(wrong)}/{len(results)} ({unasked} ran unasked)")
        faults += len(wrong)
    print("; ".join(figures))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
