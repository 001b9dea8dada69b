"""CodeCompanion, avante and agent-shell, in tmux. Their checkouts lie in $LAB_AGENTS/plugins; docs/editors.md lists them."""
from __future__ import annotations

import json
import subprocess
import time
from pathlib import Path

from editors.window import LAB, SERVER, Choice, Window


def plugins(*names: str) -> list[str]:
    folders = [LAB / "plugins" / name for name in names]
    if missing := [str(folder) for folder in folders if not folder.is_dir()]:
        raise SystemExit(f"check these plugins out first: {', '.join(missing)}")
    return [str(folder) for folder in folders]


class Terminal(Window):
    def start(self, *argv: str) -> None:
        self.tmux("-u", "new-session", "-d", "-x", "150", "-y", "70", "-c", str(self.bench.workspace), *argv)

    def tmux(self, *arguments: str) -> str:
        argv = ["tmux", "-S", str(self.bench.root / "tmux"), *arguments]
        return subprocess.run(argv, env=self.env, capture_output=True, text=True, timeout=30, check=False).stdout

    def press(self, *keys: str) -> None:
        for key in keys:
            self.tmux("send-keys", key)
            # Two keys at once would read as one with Alt.
            time.sleep(0.6 if key == "Escape" else 0.2)

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-l", text)
        time.sleep(0.3)

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def save_screen(self, stem: Path) -> None:
        Path(f"{stem}.txt").write_text(self.screen())

    def close(self) -> None:
        self.tmux("kill-server")


class Neovim(Terminal):
    def start_with(self, names: list[str], lua: str) -> None:
        paths = "".join(f"vim.opt.rtp:append({json.dumps(folder)})\n" for folder in plugins(*names))
        self.start(str(LAB / "nvim/bin/nvim"), "-u", str(self.put("init.lua", paths + lua)), "notes.txt")
        self.wait("Neovim", lambda: "hello" in self.screen())

    def command(self, line: str) -> None:
        self.press("Escape")
        self.type(f":{line}")
        self.press("Enter")


class CodeCompanion(Neovim):
    name = "codecompanion"

    def open(self) -> None:
        self.start_with(["plenary.nvim", "codecompanion.nvim"], f"require('codecompanion').setup({{\n{self.snippet()}\n}})\n")
        self.command(f"CodeCompanionChat adapter={SERVER}")
        self.command("only")
        self.wait("a session", lambda: any("modes" in frame.get("result", {}) for frame in self.entries("to_editor")))

    def send(self, text: str) -> None:
        self.press("Escape", "G", "A")
        self.type(text)
        self.press("Escape", "Enter")

    def choose(self, choice: Choice) -> None:
        self.type("g2" if choice == "allow" else "g3")

    def stop(self) -> None:
        self.type("q")


class Avante(Neovim):
    name = "avante"

    def open(self) -> None:
        # Its compiled template module only writes system prompts, which an ACP agent is never sent.
        templates = "package.preload.avante_templates = function()\n" \
                    "  return { initialize = function() end, render = function() return '' end }\nend\n"
        self.start_with(["plenary.nvim", "nui.nvim", "avante.nvim"],
                        f"{templates}require('avante').setup({{\n{self.snippet()}\nwindows = {{ width = 80 }},\n}})\n")
        self.command("AvanteAsk")
        self.wait("its sidebar", lambda: "Ask" in self.screen())

    def send(self, text: str) -> None:
        self.command("lua require('avante').get():focus_input()")
        self.press("Escape", "A")
        self.type(text)
        self.press("Escape", "Enter")

    def choose(self, choice: Choice) -> None:
        self.command("lua vim.api.nvim_set_current_win(require('avante').get().containers.result.winid)")
        self.press("G")
        self.type("?" + ("Allow\\|Leave plan for" if choice == "allow" else "Reject\\|Keep planning"))
        self.press("Enter", "Enter")

    def stop(self) -> None:
        self.command("AvanteStop")

    def screen(self) -> str:
        # Once its cursor was moved to a button, the chat no longer scrolls by itself.
        if self.transcript.exists():
            self.command("lua vim.fn.win_execute(require('avante').get().containers.result.winid, 'normal! Gzb')")
            time.sleep(0.5)
        return super().screen()


class AgentShell(Terminal):
    name = "agent-shell"

    def open(self) -> None:
        paths = "".join(f"(add-to-list 'load-path {json.dumps(folder)})\n" for folder in plugins("acp.el", "shell-maker", "agent-shell"))
        start = "(setq agent-shell-show-welcome-message nil agent-shell-session-strategy 'new)\n" \
                "(agent-shell-start :config (car agent-shell-agent-configs))\n(delete-other-windows)\n"
        init = self.put("init.el", f";; -*- lexical-binding: t -*-\n{paths}(require 'agent-shell)\n{self.snippet(' ')}\n{start}")
        self.start(str(LAB / "emacs/bin/emacs"), "-nw", "-Q", "-l", str(init))
        self.wait("a session", lambda: any("modes" in frame.get("result", {}) for frame in self.entries("to_editor")))

    def send(self, text: str) -> None:
        self.press("M->")
        self.type(text)
        self.press("Enter")

    def choose(self, choice: Choice) -> None:
        # Its button for rejecting has no key of its own, and also stops the turn.
        self.press(*(["y"] if choice == "allow" else ["Tab", "Enter"]))

    def stop(self) -> None:
        self.press("C-c", "C-c")
        if "(y or n)" in self.screen():
            self.press("y")
