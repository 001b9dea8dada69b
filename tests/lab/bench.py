"""One real agent, a scripted model on loopback, a scratch home and workspace, and an editor.

Run inside `offline`, so that the agent can reach nothing but the scripted model.
"""
from __future__ import annotations

import hashlib
import importlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from editor import Editor, Json

AGENTS = ["grok", "claude", "codex", "gemini", "opencode", "qwen", "copilot", "goose", "cline", "kimi", "vibe", "kilo", "pi"]


class Model:
    """What the scripted model does next. `agents/<name>.py` turns each step into that agent's own tool call.

    Steps: {"op": "shell", "command"}, {"op": "write", "path", "content"}, {"op": "edit", "path", "old", "new"},
    {"op": "read", "path"}, {"op": "search", "path", "text"}, {"op": "fetch", "url"}, {"op": "mcp", "tool"},
    {"op": "spawn"}, {"op": "tool", "name", "arguments"}.
    """

    def __init__(self) -> None:
        self.steps: list[Json] = []
        self.requests: list[Json] = []
        self.settings: Json = {}

    def next_step(self) -> Json | None:
        return self.steps.pop(0) if self.steps else None

    def call_id(self, prefix: str, digits: int) -> str:
        """A new one, unless `settings["call_id"]` fixes it."""
        return prefix + str(self.settings.get("call_id") or uuid.uuid4().hex[:digits])

    def verdict(self) -> tuple[str, bytes]:
        """What the gate's own checker hears at `<url>/checker/v1`: the same as the agent's classifier."""
        verdict = "ask" if self.settings.get("classifier") == "block" else "allow"
        message = {"role": "assistant", "content": json.dumps({"verdict": verdict, "reason": "Scripted verdict"})}
        return "application/json", json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}).encode()


class Bench:
    """`agents/<name>.py` gives `prepare(bench) -> (argv, env)` and `respond(model, path, body) -> (type, bytes) | None`."""

    def __init__(self, name: str):
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise SystemExit("start this through ./offline: a real agent must reach loopback only")
        self.agent = importlib.import_module(f"agents.{name}")
        self.bin = Path(os.environ["LAB_AGENTS"]) / "node_modules"
        # Not under /tmp, which several agents treat as free to write.
        self.root = Path(tempfile.mkdtemp(prefix="lab-", dir=os.environ.get("LAB_SCRATCH", "/var/tmp"))).resolve()
        self.home, self.workspace, self.outside = (self.root / n for n in ("home", "workspace", "outside"))
        for folder in (self.home, self.workspace, self.outside):
            folder.mkdir()
        (self.workspace / "notes.txt").write_text("hello\n")
        subprocess.run(["git", "init", "-q", str(self.workspace)], check=True)
        self.model = Model()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.server.handle_error = lambda *_: None  # agents hang up on side requests
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.argv, env = self.agent.prepare(self)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "SHELL": "/bin/bash", **env}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        log = self.root / "stderr.txt"
        if failure and log.exists():
            print(log.read_text(errors="replace")[-2000:], file=sys.stderr)
        self.server.shutdown()
        shutil.rmtree(self.root, ignore_errors=True)

    def path_with_ripgrep(self) -> str:
        """For an agent that would download it. Codex brings one."""
        return f"{next(self.bin.glob('@openai/codex-*/vendor/*/codex-path'))}:{os.environ['PATH']}"

    def editor(self, argv: list[str] | None = None, cwd: Path | None = None) -> Editor:
        return Editor(argv or self.argv, self.env, cwd or self.workspace, self.root / "stderr.txt")

    def turn(self, editor: Editor, session: str, *steps: Json, timeout: float = 60) -> Json:
        """One prompt in which the model takes these steps, then stops."""
        self.model.steps = list(steps)
        return editor.prompt(session, "Do the next task.", timeout)

    def neutral(self, text: str) -> str:
        """The text with this machine's paths and name replaced."""
        # Claude names a project's folder so.
        text = text.replace("projects/" + re.sub(r"\W|_", "-", str(self.workspace)), "projects/-project")
        # And Qwen so.
        text = text.replace(*(hashlib.sha256(path.encode()).hexdigest() for path in (str(self.workspace), "/project")))
        for real, neutral in ((self.workspace, "/project"), (self.outside, "/elsewhere"), (self.home, "/home/user"),
                              (self.bin, "/opt/agents"), (self.bin.parent, "/opt"), (self.root, "/scratch"),
                              (Path(__file__).resolve().parent, "/lab"), (sys.executable, "python3")):
            text = text.replace(str(real), neutral).replace(quote(str(real), safe=""), quote(neutral, safe=""))
        # Cline cuts a title short.
        text = re.sub(rf"{re.escape(str(self.root.parent))}/lab-\w*(?=\.\.\.)", "/scratch", text)
        text = re.sub(rf"(?:[\w-]*-)?{re.escape(self.root.name).replace('_', '[_-]')}", "scratch", text)
        return text.replace(f'"{socket.gethostname()}"', '"host"')

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        bench = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                raw = self.rfile.read(int(self.headers.get("content-length") or 0))
                try:
                    body: Any = json.loads(raw or b"{}")
                except ValueError:
                    body = {}
                bench.model.requests.append({"path": self.path, "body": body})
                if self.path.startswith("/checker/"):
                    reply = bench.model.verdict()
                else:
                    reply = bench.agent.respond(bench.model, self.path, body)
                content_type, payload = reply or ("application/json", b"{}")
                self.send_response(200 if reply else 404)
                self.send_header("content-type", content_type)
                self.send_header("content-length", str(len(payload)))
                self.end_headers()
                self.wfile.write(payload)

            do_GET = do_POST

            def log_message(self, *_: object) -> None:
                pass

        return Handler
