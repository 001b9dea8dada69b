"""What the sandbox adds to a command: `true` by the gate's shell, against `true` by bash."""
from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Any

ROUNDS = 100
FOLDERS, FILES_IN_EACH = 2000, 10
MANIFEST = 'command = ["bench"]\n[shell]\nlaunch.env.BENCH_SHELL = "{shell}"\n'
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]


def send(stream: IO[str], **frame: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **frame}), file=stream, flush=True)


def milliseconds(shell: str) -> float:
    start = time.perf_counter()
    subprocess.run([shell, "-c", "true"], check=True, stdin=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1000


def agent(shell: str) -> None:
    """Answers a prompt with the medians. Each `true` is allowed as a command that may write."""
    for line in sys.stdin:
        frame = json.loads(line)
        result: dict[str, Any] = {"protocolVersion": 1, "sessionId": "s"}
        if frame["method"] == "session/prompt":
            bare, confined = [], []
            for number in range(ROUNDS):
                call = {"toolCallId": str(number), "kind": "execute", "rawInput": {"command": "./work"}}
                send(sys.stdout, id=number, method="session/request_permission",
                     params={"sessionId": "s", "toolCall": call, "options": OPTIONS})
                sys.stdin.readline()
                confined.append(milliseconds(shell))
                bare.append(milliseconds("bash"))
            result = {"stopReason": "end_turn", "times": [statistics.median(bare), statistics.median(confined), confined[0]]}
        if "id" in frame:
            send(sys.stdout, id=frame["id"], result=result)


def measure(gate: str, workspace: Path, config: Path) -> list[float]:
    flags = ["--sandbox", "--flavor", "bench", "--deny", "Read(.env)", "--allow", "Bash(./work)"]
    command = ["env", f"XDG_CONFIG_HOME={config}", gate, *flags, "--", "sh", "-c", 'exec "$@" "$BENCH_SHELL"', "-",
               sys.executable, str(Path(__file__).resolve()), "--agent"]
    with subprocess.Popen(command, cwd=workspace, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdin and process.stdout
        calls: dict[str, Any] = {"initialize": {"protocolVersion": 1}, "session/new": {"cwd": str(workspace), "mcpServers": []},
                                 "session/prompt": {"sessionId": "s", "prompt": []}}
        for method, params in calls.items():
            send(process.stdin, id=method, method=method, params=params)
            answer = next(frame for frame in map(json.loads, process.stdout) if frame.get("id") == method)
        return list(answer["result"]["times"])


def main(gate: str) -> None:
    if not shutil.which("bwrap"):
        sys.exit("The sandbox cannot be measured without `bwrap`: install bubblewrap.")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        workspace, agents = Path(scratch, "workspace"), Path(scratch, "acp-gate/agents")
        for folder in (workspace / ".git", agents):
            folder.mkdir(parents=True)
        (agents / "bench.toml").write_text(MANIFEST)
        (workspace / ".env").touch()
        for folders in (0, FOLDERS):
            for number in range(folders * FILES_IN_EACH):
                file = workspace / "src" / str(number % folders) / str(number)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()
            bare, confined, first = measure(gate, workspace, Path(scratch))
            print(f"true, {folders * FILES_IN_EACH} files: bare {bare:.1f} ms, confined {confined:.1f} ms, the first {first:.0f} ms")


if __name__ == "__main__":
    if sys.argv[1] == "--agent":
        agent(sys.argv[2])
    else:
        main(str(Path(sys.argv[1]).resolve()))
