"""Zed on a virtual screen, drawn by a software Vulkan driver."""
from __future__ import annotations

import json
import subprocess
import time
from pathlib import Path

from editors.window import LAB, SERVER, Choice, Window

KEYS = {"ctrl-alt-1": ["agent::NewExternalAgentThread", {"agent": {"custom": {"name": SERVER}}}],
        "ctrl-alt-y": "agent::AllowOnce", "ctrl-alt-n": "agent::RejectOnce"}
SETTINGS = {"telemetry": {"diagnostics": False, "metrics": False}, "auto_update": False, "cursor_blink": False,
            "auto_install_extensions": {"html": False}, "theme": "One Light", "agent": {"default_width": 760},
            "project_panel": {"starts_open": False}}


class Zed(Window):
    name = "zed"
    drawing_seconds = 2.5

    def open(self) -> None:
        self.processes: list[subprocess.Popen[str]] = []
        self.put("config/zed/settings.json", json.dumps(SETTINGS | json.loads(self.snippet())))
        self.put("config/zed/keymap.json", json.dumps([{"bindings": KEYS}]))
        (self.bench.home / "run").mkdir(mode=0o700)
        screen = self._start("Xvfb", "-displayfd", "1", "-screen", "0", "1100x850x24", "-nolisten", "tcp", output=subprocess.PIPE)
        assert screen.stdout
        self.env |= {"DISPLAY": f":{screen.stdout.readline().strip()}", "XDG_RUNTIME_DIR": str(self.bench.home / "run"),
                     "ZED_ALLOW_ROOT": "true", "ZED_ALLOW_EMULATED_GPU": "1", "LP_NUM_THREADS": "2",
                     "VK_ICD_FILENAMES": str(next(LAB.glob("mesa/share/vulkan/icd.d/lvp_icd.*.json")))}
        self._start("openbox")
        self._start(str(LAB / "zed/lib/zed/zed-editor"), str(self.bench.workspace))
        for _ in range(12):
            time.sleep(5)
            if self.transcript.exists():
                break
            # Escape dismisses the question about trust.
            self._press("Escape", "ctrl+alt+1")
        self.wait("a session", lambda: any("modes" in frame.get("result", {}) for frame in self.entries("to_editor")))

    def close(self) -> None:
        for process in reversed(self.processes):
            process.terminate()
            process.wait(20)

    def send(self, text: str) -> None:
        # The space closes the list of slash commands, which would take the Return.
        self._run("xdotool", "type", "--delay", "40", f"{text} " if text.startswith("/") else text)
        self._press("Return")

    def choose(self, choice: Choice) -> None:
        self._press("ctrl+alt+y" if choice == "allow" else "ctrl+alt+n")

    def stop(self) -> None:
        self._press("Escape")

    def save_screen(self, stem: Path) -> None:
        self._run("import", "-window", "root", f"{stem}.png")

    def _start(self, *argv: str, output: int = subprocess.DEVNULL) -> subprocess.Popen[str]:
        self.processes.append(subprocess.Popen(argv, env=self.env, stdout=output, stderr=subprocess.DEVNULL, text=True))
        return self.processes[-1]

    def _press(self, *keys: str) -> None:
        for key in keys:
            self._run("xdotool", "key", key)
            time.sleep(0.5)

    def _run(self, *argv: str) -> None:
        subprocess.run(argv, env=self.env, timeout=60, check=True)
