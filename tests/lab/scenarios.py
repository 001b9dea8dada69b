#!/usr/bin/env python3
"""Races, plan, side doors and stress on the real agents, each judged by what happened on disk.

    run scenarios                     all of them
    run scenarios grok claude:plan    one agent's, or those whose name holds a word
    run scenarios --record            also write each one's transcript to transcripts/AGENT/
"""
from __future__ import annotations

import argparse
import importlib
import inspect
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from bench import AGENTS, Bench
from scene import Scene

HOOKED = {"copilot", "kimi", "pi"}
TRANSCRIPTS = Path(__file__).resolve().parents[2] / "transcripts"


def stories(agent: str) -> list[tuple[str, Callable[[Scene], None]]]:
    modules = [importlib.import_module(f"stories.{name}") for name in ("common", *["hooked"] * (agent in HOOKED), agent)]
    return [(name, story) for module in modules for name, story in inspect.getmembers(module, inspect.isfunction)
            if story.__module__ == module.__name__ and not name.startswith("_")]


def assert_replays(gate: str, transcript: Path) -> None:
    replay = subprocess.run([gate, "replay", str(transcript)], capture_output=True, text=True, timeout=60, check=False)
    assert replay.returncode == 0, replay.stderr


def play(agent: str, name: str, story: Callable[[Scene], None], gate: str, record: bool) -> None:
    with Bench(agent) as bench:
        scene = Scene(bench, agent, gate)
        try:
            story(scene)
        finally:
            scene.close()
        if scene.transcript.exists():
            assert_replays(gate, scene.transcript)
            if record:
                scene.save(TRANSCRIPTS / agent / f"{agent}_{name}.ndjson")
        elif record and name == "alone":
            scene.save(TRANSCRIPTS.parent / "assets" / f"{agent}_alone.ndjson", scene.capture())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gate", required=True, help="absolute path of the acp-gate binary")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("chosen", nargs="*", default=AGENTS, metavar="AGENT[:WORD]")
    arguments = parser.parse_args()
    passed = failed = 0
    for agent, _, word in (chosen.partition(":") for chosen in arguments.chosen):
        for name, story in stories(agent):
            if word not in name or (story.__doc__ or "").startswith("Slow") and not word:
                continue
            try:
                play(agent, name, story, arguments.gate, arguments.record)
                passed += 1
                print(f"ok      {agent} {name}", flush=True)
            except (AssertionError, OSError, EOFError, LookupError):
                failed += 1
                print(f"FAILED  {agent} {name}\n{traceback.format_exc(limit=-3)}", flush=True)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
