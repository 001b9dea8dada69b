"""What the real editors share: the gate as `setup` configures it, and its transcript to wait on."""
from __future__ import annotations

import json
import os
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Self

from bench import Bench
from editor import Json

LAB = Path(os.environ.get("LAB_AGENTS", ""))
AGENT = "lab"
SERVER = f"{AGENT}-gated"

Choice = Literal["allow", "reject"]


class Window(ABC):
    """One editor, with one chat open on the bench's agent behind the gate."""

    # Its name for `acp-gate setup`.
    name: str
    # How long it takes to draw what it was sent.
    drawing_seconds = 1.0

    def __init__(self, bench: Bench, gate: str, permissions: str):
        self.bench, self.gate = bench, gate
        self.transcript = bench.root / "transcript.ndjson"
        # Not the default places, so that a snippet that loses these variables loses the rules too.
        self.env = {"HOME": str(bench.home), "PATH": bench.env["PATH"], "LANG": "C.UTF-8", "SHELL": "/bin/bash",
                    "XDG_CONFIG_HOME": str(bench.home / "config"), "XDG_STATE_HOME": str(bench.home / "state")}
        agent_env = {**bench.env, "XDG_CONFIG_HOME": str(bench.home / ".config")}
        table = "".join(f"{name} = {json.dumps(value)}\n" for name, value in agent_env.items())
        self.put("config/acp-gate/config.toml",
                 f"[permissions]\n{permissions}\n[agents.{AGENT}]\ncommand = {json.dumps(bench.argv)}\n[agents.{AGENT}.env]\n{table}")

    def put(self, path: str, content: str) -> Path:
        file = self.bench.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
        return file

    def snippet(self, separator: str = ", ") -> str:
        """What `setup` prints, with `--record` added to the gate's arguments."""
        printed = subprocess.run([self.gate, "setup", self.name, "--agent", AGENT],
                                 env=self.env, capture_output=True, text=True, timeout=30, check=True).stdout
        return printed.replace('"--agent"', separator.join(map(json.dumps, ["--record", str(self.transcript), "--agent"])))

    def __enter__(self) -> Self:
        try:
            self.open()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def entries(self, key: str) -> list[Json]:
        """The transcript's entries of one kind. The last line may be half written."""
        lines = self.transcript.read_text().split("\n")[:-1] if self.transcript.exists() else []
        return [json.loads(line)[key] for line in lines if line.startswith(f'{{"{key}"')]

    def requests(self) -> list[Json]:
        return [frame["params"] for frame in self.entries("to_editor") if frame.get("method") == "session/request_permission"]

    def said(self) -> str:
        """What the gate itself said in the chat."""
        updates = (frame.get("params", {}).get("update", {}) for frame in self.entries("to_editor"))
        return "".join(update["content"]["text"] for update in updates if update.get("sessionUpdate") == "agent_message_chunk")

    def ended_turns(self) -> int:
        """Counts the answers to prompts that reached the editor, as they were or changed."""
        lines = self.transcript.read_text().split("\n")[:-1] if self.transcript.exists() else []
        is_last, ended = False, 0
        for line in lines:
            if line.startswith('{"from_'):
                is_last = '"result":{"stopReason"' in line
            elif line.startswith('{"to_editor"'):
                ended += '"result":{"stopReason"' in line
            elif line.startswith('{"forwarded":"editor"'):
                ended += is_last
        return ended

    def wait(self, what: str, done: Callable[[], object], seconds: float = 90) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {seconds} s for {what}")
            time.sleep(0.2)
        time.sleep(self.drawing_seconds)

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def send(self, text: str) -> None:
        """Types a prompt."""

    @abstractmethod
    def choose(self, choice: Choice) -> None:
        """Answers the waiting request."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def save_screen(self, stem: Path) -> None: ...

    def screen(self) -> str | None:
        """The text on the screen, where it can be read."""
        return None
