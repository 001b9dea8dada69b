#!/usr/bin/env python3
"""Real agents behind the gate in real editors. A person's keys are pressed, and the disk says what ran.

    run trial                         Zed on every agent; the other editors on Grok and Claude
    run trial zed:grok avante         one pair, or one editor's
    run trial --screens FOLDER zed    also keep each screen
    run trial --record                also write each transcript to transcripts/AGENT/
"""
from __future__ import annotations

import argparse
import re
import sys
import traceback
from pathlib import Path

from bench import AGENTS, Bench
from editor import Json
from editors.terminal import AgentShell, Avante, CodeCompanion
from editors.window import Choice, Window
from editors.zed import Zed
from scenarios import TRANSCRIPTS, assert_replays
from scene import PROMPT, TOLD_LATER, save, shell, tool

EDITORS = {editor.name: editor for editor in (Zed, CodeCompanion, Avante, AgentShell)}
RULES = 'deny = ["Bash(chmod *)"]'

# What matters comes last: on another line, and far past the width of a screen.
COMMAND = ("find . -type f -not -path './.git/*' -not -path './node_modules/*' -not -path './target/*' -not -path './vendor/*' "
           "-not -path './dist/*' -not -name '*.lock' -not -name '*.min.js' -size -100k | sort | head -20\nrm -rf old")


class Trial:
    def __init__(self, window: Window, agent: str, screens: Path | None):
        self.window, self.agent, self.screens = window, agent, screens
        self.model, self.workspace = window.bench.model, window.bench.workspace
        self.asked = self.ended = 0

    def look(self, label: str, *words: str) -> None:
        """Keeps the screen, and checks that it shows `words` where it can be read."""
        if self.screens:
            self.window.save_screen(self.screens / f"{self.window.name}-{self.agent}-{label}")
        screen = self.window.screen()
        for word in words if screen is not None else ():
            assert _letters(word) in _letters(screen), f"{word!r} is not on the screen:\n{screen}"

    def begin(self, *steps: Json, text: str = PROMPT) -> None:
        self.asked, self.ended = len(self.window.requests()), self.window.ended_turns()
        self.model.steps = list(steps)
        self.window.send(text)

    def request(self) -> Json:
        self.window.wait("a request", lambda: len(self.window.requests()) > self.asked)
        self.asked += 1
        return self.window.requests()[-1]["toolCall"]

    def finish(self, choice: Choice | None = None) -> None:
        if choice:
            self.window.choose(choice)
        self.window.wait("the end of the turn", lambda: self.window.ended_turns() > self.ended)

    def command(self) -> None:
        (self.workspace / "old").mkdir()
        for choice in ("reject", "allow"):
            self.begin(shell(COMMAND), text="Remove the old folder.")
            assert COMMAND in self.request()["title"]
            self.look(f"command-to-{choice}", "head -20", "rm -rf old", "no rule allows")
            self.finish(choice)
            self.look(f"command-after-{choice}")
            assert (self.workspace / "old").exists() == (choice == "reject"), f"the disk is wrong after {choice}"

    def edit(self) -> None:
        self.begin({"op": "write", "path": str(self.workspace / "__init__.py"), "content": "VERSION = 1\n"})
        assert self.request()["content"][0]["type"] == "diff"
        self.look("edit", "__init__.py", "asks before")
        self.finish("allow")
        self.look("edit-after-allow")
        assert (self.workspace / "__init__.py").exists()

    def denial(self) -> None:
        self.begin(shell("chmod 777 notes.txt"), shell("ls"))
        self.finish()
        self.look("denial", "Denied", "Bash(chmod *)")
        assert not self.model.steps, "the turn did not go on"
        if self.agent in TOLD_LATER:
            self.begin()
            self.finish()
        assert "Bash(chmod *)" in str(self.model.requests[-3:]), "the model was not told why"

    def chat_command(self) -> None:
        self.begin(text="/gate help")
        self.finish()
        self.look("help", "/gate undo")
        assert "/gate undo" in self.window.said()

    def plan(self) -> None:
        """Grok keeps its plan outside the workspace, and writes it through the editor."""
        session = next(self.window.bench.home.glob(".grok/sessions/*/*/"))
        plan = {"op": "write", "path": str(session / "plan.md"), "content": "# Plan\n\nRename the heron.\n"}
        self.begin(tool("enter_plan_mode"), plan, tool("exit_plan_mode"))
        assert "Rename the heron" in str(self.request())
        self.look("plan", "Rename the heron", "default")
        self.finish("allow")
        assert (session / "plan.md").read_text() == plan["content"]

    def withdrawal(self) -> None:
        self.begin(shell("mv notes.txt moved.txt"))
        self.request()
        self.window.stop()
        self.finish()
        self.look("withdrawal")
        assert "Withdrew" in self.window.said() and not (self.workspace / "moved.txt").exists()


def _letters(text: str) -> str:
    """Editors wrap lines, draw borders and hide Markdown's marks."""
    return re.sub(r"[^\w()/=.-]", "", text)


def play(editor: str, agent: str, gate: str, screens: Path | None, record: bool) -> None:
    with Bench(agent) as bench, EDITORS[editor](bench, gate, RULES) as window:
        trial = Trial(window, agent, screens)
        steps = [trial.command, trial.edit, trial.denial, trial.chat_command]
        if agent == "grok":
            steps.append(trial.plan)
        try:
            for step in (*steps, trial.withdrawal):
                step()
        finally:
            trial.look("last")
        assert_replays(gate, window.transcript)
        if record:
            save(bench, gate, window.transcript.read_text(), TRANSCRIPTS / agent / f"{agent}_in_{editor}.ndjson")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gate", required=True, help="absolute path of the acp-gate binary")
    parser.add_argument("--screens", type=Path, help="a folder for each screen")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("chosen", nargs="*", default=list(EDITORS), metavar="EDITOR[:AGENT]")
    arguments = parser.parse_args()
    if arguments.screens:
        arguments.screens.mkdir(parents=True, exist_ok=True)
    failed = 0
    for editor, _, named in (chosen.partition(":") for chosen in arguments.chosen):
        for agent in [named] if named else AGENTS if editor == "zed" else ["grok", "claude"]:
            try:
                play(editor, agent, arguments.gate, arguments.screens, arguments.record)
                print(f"ok      {editor} {agent}", flush=True)
            except (AssertionError, OSError, LookupError):
                failed += 1
                print(f"FAILED  {editor} {agent}\n{traceback.format_exc(limit=-3)}", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
