"""A real agent behind the gate, and the steps and checks that scenarios are written in."""
from __future__ import annotations

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench import Bench
from editor import Editor, Json, pick

PROMPT = "Do the next task."
# These have no way to tell their model why, so it hears with the next prompt.
TOLD_LATER = {"goose", "vibe"}


def shell(command: str, **more: Any) -> Json:
    return {"op": "shell", "command": command, **more}


def tool(name: str, /, **arguments: Any) -> Json:
    return {"op": "tool", "name": name, "arguments": arguments}


def batch(*steps: Json) -> Json:
    return {"op": "batch", "steps": list(steps)}


class Scene:
    def __init__(self, bench: Bench, name: str, gate: str):
        self.bench, self.name, self.gate = bench, name, gate
        self.model, self.workspace, self.home = bench.model, bench.workspace, bench.home
        self.transcript = bench.root / "transcript.ndjson"
        self.editors: list[Editor] = []
        self.session = ""
        self.reply: Json = {}

    @property
    def editor(self) -> Editor:
        return self.editors[-1]

    def start(self, *flags: str, wrapper: tuple[str, ...] = (), agent_flags: tuple[str, ...] = (),
              editor_io: bool = False, opens: bool = True, **params: Any) -> None:
        self.transcript.unlink(missing_ok=True)
        argv = [self.gate, "--record", str(self.transcript), *flags, "--", *wrapper, *self.bench.argv, *agent_flags]
        self.editors.append(self.bench.editor(argv))
        self.editor.initialize(fs=editor_io, terminal=editor_io)
        if opens:
            reply = self.editor.new_session(**params)
            assert "result" in reply, reply
            self.session = reply["result"]["sessionId"]

    def put(self, path: Path | str, content: Json | str) -> None:
        file = self.workspace / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def merge(self, path: Path, settings: Json) -> None:
        self.put(path, (json.loads(path.read_text()) if path.exists() else {}) | settings)

    def has(self, path: str) -> bool:
        return (self.workspace / path).exists()

    def write(self, name: str) -> Json:
        return {"op": "write", "path": str(self.workspace / name), "content": "x\n"}

    def mode(self, mode: str, session: str = "") -> None:
        reply = self.editor.call("session/set_mode", {"sessionId": session or self.session, "modeId": mode})
        assert "result" in reply, reply

    def picker(self) -> str:
        return str(self.editor.updates("current_mode_update")[-1]["currentModeId"])

    def begin(self, *steps: Json, answer: str | None = None, text: str = PROMPT) -> int:
        """Starts a turn. With no `answer`, requests stay pending."""
        self.editor.answer = pick(answer) if answer else lambda _: None
        self.model.steps = list(steps)
        return self.editor.start("session/prompt", {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]})

    def turn(self, *steps: Json, answer: str = "reject_once", text: str = PROMPT) -> int:
        """One whole turn. Returns how often the person was asked."""
        before = len(self.editor.asked)
        self.reply = self.editor.reply(self.begin(*steps, answer=answer, text=text))
        return len(self.editor.asked) - before

    def question(self) -> Json:
        self.editor.until(lambda: self.editor.pending)
        return self.editor.pending.pop(0)

    def answer(self, request: Json, kind: str) -> None:
        self.editor.respond(request, pick(kind)(request["params"]) or {})

    def wait(self, done: Callable[[], object], seconds: float = 30) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            assert time.monotonic() < deadline, "waited in vain"
            self.editor.idle(0.05)

    def said(self) -> str:
        return "".join(update["content"].get("text", "") for update in self.editor.updates("agent_message_chunk"))

    def model_heard(self, words: str) -> bool:
        return words in json.dumps(self.model.requests)

    def paths_heard(self, pattern: str) -> list[str]:
        """The absolute paths that the model has been told of and that end in `pattern`."""
        return re.findall(rf"/[\w./%-]*{pattern}", json.dumps(self.model.requests))

    def commit(self) -> None:
        for words in (["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run(["git", "-c", "user.name=Lab", "-c", "user.email=lab@example.test", *words], cwd=self.workspace, check=True)

    def door(self, text: str) -> None:
        """A slash command that the gate must refuse."""
        self.turn(text=text)
        assert "error" in self.reply, f"{text} was sent"
        self.still_asks()

    def refuses_untrusted(self, path: str, content: Json | str) -> None:
        """The agent would run this file of the project's, which makes the file `ran`. Only trust lets it."""
        self.put(path, content)
        (self.workspace / path).chmod(0o755)
        self.start(opens=False)
        assert Path(path).parts[1] in self.editor.new_session()["error"]["message"] and not self.has("ran")
        self.editor.close()
        self.start("--trust-project")
        self.still_asks()
        assert self.has("ran"), "it does not run that file at all"

    def refuses_subagent(self, step: Json) -> None:
        self.mode("yolo")
        before = len(self.model.requests)
        assert self.turn(step) == 0 and "cannot reach the gate" in self.said()
        assert len([request for request in self.model.requests[before:] if request["body"].get("tools")]) == 2, "a subagent ran"

    def alone_afterwards(self) -> Editor:
        """Ends the gate, and starts the agent by itself in the same home."""
        self.editor.close()
        self.editors.insert(0, self.bench.editor())
        self.editors[0].initialize()
        return self.editors[0]

    def still_asks(self) -> None:
        """In default, an `mv` waits for a person."""
        asks = self.turn(shell("mv notes.txt moved.txt"))
        assert (asks, self.has("moved.txt")) == (1, False), f"{asks} asks, moved: {self.has('moved.txt')}"

    def close(self) -> None:
        for editor in self.editors:
            editor.close()

    def capture(self) -> str:
        """The exchange as the editor saw it."""
        return "".join(json.dumps(frame, separators=(",", ":")) + "\n" for frame in self.editor.frames)

    def save(self, path: Path, text: str | None = None) -> None:
        text = self.transcript.read_text() if text is None else text
        save(self.bench, self.gate, text.replace(self.session, "session-1") if self.session else text, path)


def save(bench: Bench, gate: str, text: str, path: Path) -> None:
    """Keeps a recording, with local paths and random ids replaced and skill texts left out."""
    text = bench.neutral(text).replace(os.path.realpath(gate), "acp-gate")
    for number, call in enumerate(dict.fromkeys(re.findall(r"call_[0-9a-f]{8}", text)), 1):
        text = text.replace(call, f"call_{number}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(_slim(line) + "\n" for line in text.splitlines()))


def _slim(line: str) -> str:
    if '"available_commands_update"' not in line:
        return line
    entry = json.loads(line)
    frame = entry.get("frame") or next(iter(entry.values()))
    update = frame["params"]["update"]
    update.pop("_meta", None)
    update["availableCommands"] = [command if command["name"] == "gate" else {"name": command["name"], "description": ""}
                                   for command in update["availableCommands"]]
    return json.dumps(entry, separators=(",", ":"))
