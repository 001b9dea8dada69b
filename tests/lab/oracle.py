#!/usr/bin/env python3
"""What does real Claude, with no gate, make of a rule? `cargo test` holds the gate to the answers.

    ./offline python3 oracle.py            every stored answer must still be Claude's
    ./offline python3 oracle.py --write    store the answers; with --new, only for rows that have none

Each row of `../oracle/claude.ndjson` has rules under `deny`, `ask` or `allow`, and a `tool` with its `input`.
`claude` is what came of the call under those rules, and `bare` what came of it with none: run, ask or deny.
Rows with an allow rule run in Claude's default mode, and the others with its permissions bypassed.
"""
from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench import Bench
from editor import Editor, Json, pick

FOLDER = Path(__file__).resolve().parent.parent / "oracle"
TABLE = FOLDER / "claude.ndjson"
FIXTURE = json.loads((FOLDER / "fixture.json").read_text())
LISTS = ("deny", "ask", "allow")
# A tool that a rule denies whole is taken away.
DENIED = re.compile(r"denied|No such tool available|blocked by permission|deny rule", re.IGNORECASE)


def placed(bench: Bench, value: object) -> Json:
    text = json.dumps(value)
    for name, path in (("{w}", bench.workspace), ("{home}", bench.home), ("{root}", bench.root)):
        text = text.replace(name, str(path))
    return json.loads(text)


def lay_out(bench: Bench) -> None:
    """Puts back whatever the last call removed or changed."""
    fixture = placed(bench, FIXTURE)
    for name, text in {**dict.fromkeys(fixture["files"], "KEY\n"), **fixture["texts"]}.items():
        path = bench.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    for name, target in fixture["links"].items():
        path = bench.workspace / name
        path.unlink(missing_ok=True)
        path.symlink_to(target)


def stub_programs(bench: Bench) -> None:
    """Only the decision counts, so programs that would need a network or a project do nothing."""
    folder = bench.root / "stubs"
    folder.mkdir()
    for name in FIXTURE["stubs"]:
        (folder / name).symlink_to(shutil.which("true"))
    bench.env["PATH"] = f"{folder}:{bench.env['PATH']}"


def last_result(bench: Bench) -> str:
    messages = (message for request in bench.model.requests for message in request["body"].get("messages", []))
    blocks = (block for message in messages if isinstance(message["content"], list) for block in message["content"])
    results = [block for block in blocks if block["type"] == "tool_result"]
    return json.dumps(results[-1]["content"]) if results[-1].get("is_error") else ""


def outcome(bench: Bench, editor: Editor, session: str, row: Json) -> str:
    lay_out(bench)
    call = {"op": "tool", "name": row["tool"], "arguments": placed(bench, row["input"])}
    if row["tool"] in ("Edit", "Write", "NotebookEdit"):
        # It changes no file that it has not read.
        path = call["arguments"].get("file_path") or call["arguments"]["notebook_path"]
        editor.answer = pick("allow_once")
        bench.turn(editor, session, {"op": "read", "path": path})
        editor.answer = pick("reject_once")
    asked = len(editor.asked)
    bench.model.requests.clear()
    bench.turn(editor, session, call)
    if len(editor.asked) > asked:
        return "ask"
    has_no_tools = bool(bench.model.steps)
    return "deny" if has_no_tools or DENIED.search(last_result(bench)) else "run"


def outcomes(rules: Json, mode: str, rows: list[Json]) -> Iterator[str]:
    with Bench("claude") as bench:
        stub_programs(bench)
        lay_out(bench)
        (bench.workspace / ".claude/settings.json").write_text(json.dumps({"permissions": placed(bench, rules)}))
        (bench.home / ".claude.json").write_text(json.dumps({"projects": {str(bench.workspace): {"hasTrustDialogAccepted": True}}}))
        with bench.editor() as editor:
            editor.initialize()
            server = {"name": "notes", "command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))], "env": []}
            servers = [server] if any(row["tool"].startswith("mcp__") for row in rows) else []
            session = editor.new_session(mcpServers=servers)["result"]["sessionId"]
            editor.call("session/set_mode", {"sessionId": session, "modeId": mode})["result"]
            for row in rows:
                yield outcome(bench, editor, session, row)


def answers(rows: list[Json]) -> Iterator[tuple[Json, str, str]]:
    """Each row, with a key and its value. Rows with the same rules share a session."""
    sessions: dict[tuple[str, str, str], list[Json]] = {}
    for index, row in enumerate(rows):
        mode = "default" if "allow" in row else "bypassPermissions"
        rules = json.dumps({name: row[name] for name in LISTS if name in row})
        sessions.setdefault(("claude", rules, mode), []).append(row)
        # A long session would be compacted.
        sessions.setdefault(("bare", "{}" + " " * (index // 40), mode), []).append(row)
    for (key, rules, mode), group in sessions.items():
        for row, answer in zip(group, outcomes(json.loads(rules), mode, group), strict=True):
            yield row, key, answer


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--new", action="store_true")
    parser.add_argument("--gate", help="ignored: `run` passes it to every script")
    arguments = parser.parse_args()
    table = [json.loads(line) for line in TABLE.read_text().splitlines()]
    rows = [row for row in table if not (arguments.new and "claude" in row and "bare" in row)]
    changes = 0
    for row, key, answer in answers(rows):
        if row.get(key, answer) != answer:
            changes += 1
            print(f"{key} is now {answer}: {json.dumps(row)}", flush=True)
        row[key] = answer
        if arguments.write:
            TABLE.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in table))
    print(f"{len(rows)} rows, {changes} answers changed")
    return 1 if changes and not arguments.write else 0


if __name__ == "__main__":
    sys.exit(main())
