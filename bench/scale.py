#!/usr/bin/env python3
"""How the gate's cost grows with tool calls, sessions, rules and the length of a transcript. Linux only.

    scale.py GATE
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Any

Json = dict[str, Any]

COMMAND = "cd src && cargo test --lib parser | head -40"


def send(pipe: IO[bytes], frame: Json) -> None:
    pipe.write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")
    pipe.flush()


def be_agent() -> None:
    """A prompt is a number of tool calls to make, each announced, requested and completed."""
    requests, output = sys.stdin.buffer, sys.stdout.buffer
    options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
    while line := requests.readline():
        request = json.loads(line)
        session = request["params"].get("sessionId", f"s{request.get('id')}")
        for number in range(int(request["params"].get("prompt", [{"text": 0}])[-1]["text"])):
            name = {"toolCallId": f"{request['id']}-{number}"}
            call = {"sessionUpdate": "tool_call", "title": "Run", "kind": "execute", "rawInput": {"command": COMMAND}}
            send(output, {"method": "session/update", "params": {"sessionId": session, "update": name | call}})
            asking = {"sessionId": session, "toolCall": name, "options": options}
            send(output, {"id": number, "method": "session/request_permission", "params": asking})
            assert b"yes" in requests.readline()
            done = {"sessionUpdate": "tool_call_update", "status": "completed"}
            send(output, {"method": "session/update", "params": {"sessionId": session, "update": name | done}})
        if "id" in request:
            send(output, {"id": request["id"], "result": {"sessionId": session, "stopReason": "end_turn"}})


class Gate:
    def __init__(self, program: str, *flags: str) -> None:
        argv = [program, "--allow", "Bash(cargo test *)", *flags, "--", sys.executable, __file__, "--agent"]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.requests = 0

    def call(self, method: str, params: Json) -> Json:
        assert self.process.stdin and self.process.stdout
        self.requests += 1
        send(self.process.stdin, {"id": self.requests, "method": method, "params": params})
        result: Json = next(json.loads(line) for line in self.process.stdout if b'"result"' in line)["result"]
        return result

    def session(self, calls: int) -> None:
        session = {"sessionId": self.call("session/new", {"cwd": os.getcwd(), "mcpServers": []})["sessionId"]}
        self.call("session/prompt", session | {"prompt": [{"type": "text", "text": str(calls)}]})
        self.call("session/close", session)

    def end(self) -> tuple[float, float]:
        """Its CPU time in seconds, and its peak memory in MiB."""
        figures = time.clock_gettime(~self.process.pid << 3 | 2), peak_mib(self.process.pid)
        self.process.communicate(timeout=10)
        return figures


def peak_mib(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def measure(argv: list[str], source: Path) -> tuple[float, float]:
    """The CPU time and peak memory of one command."""
    with source.open("rb") as lines:
        process, peak = subprocess.Popen(argv, stdin=lines, stdout=subprocess.DEVNULL), 0.0
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, peak_mib(process.pid))
            time.sleep(0.01)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, argv
    return usage.ru_utime + usage.ru_stime, peak


def rule(number: int) -> str:
    shapes = [f"Bash(cargo task{number} *)", f"Bash(tool{number} run *)", f"Read(private{number}/**)", f"mcp__server{number}__*"]
    return shapes[number % len(shapes)]


def main(program: str, scratch: Path) -> None:
    os.environ |= {"XDG_CONFIG_HOME": str(scratch), "XDG_STATE_HOME": str(scratch)}
    print("| Work | CPU | Peak memory |\n| --- | --- | --- |")
    for calls in (2_000, 20_000):
        transcript = scratch / f"{calls}.ndjson"
        for label, flags in (("", []), (", recorded", ["--record", str(transcript)])):
            gate = Gate(program, *flags)
            gate.session(calls)
            cpu, peak = gate.end()
            print(f"| {calls:,} tool calls{label} | {cpu / calls * 1e6:.0f} µs a call | {peak:.1f} MiB |")
        cpu, peak = measure([program, "replay", str(transcript)], Path(os.devnull))
        print(f"| Replay of those, {transcript.stat().st_size / 1e6:.0f} MB | {cpu:.2f} s | {peak:.1f} MiB |")
    for sessions in (100, 1_000):
        gate = Gate(program)
        for _ in range(sessions):
            gate.session(2)
        cpu, peak = gate.end()
        print(f"| {sessions:,} closed sessions | {cpu / sessions * 1e6:.0f} µs each | {peak:.1f} MiB |")
    for rules in (1_000, 10_000):
        config, actions = scratch / "rules.toml", scratch / "actions"
        denied, allowed = ([rule(number) for number in range(rules) if number // 4 % 2 == half] for half in (0, 1))
        config.write_text(f"[permissions]\ndeny = {json.dumps(denied)}\nallow = {json.dumps([*allowed, 'Bash(cargo test *)'])}")
        for label, command in (("One command", "cargo test --lib parser"), ("A line of three", COMMAND)):
            times = []
            for count in (1, 20_001):
                actions.write_text(f"Bash({command})\n" * count)
                cpu, peak = measure([program, "explain", "--config", str(config), "-"], actions)
                times.append(cpu)
            print(f"| {label} against {rules:,} rules | {(times[1] - times[0]) / 20_000 * 1e6:.0f} µs | {peak:.1f} MiB |")


if __name__ == "__main__":
    if sys.argv[1:] == ["--agent"]:
        be_agent()
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(sys.argv[1], Path(folder))
