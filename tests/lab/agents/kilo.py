"""Kilo (`kilo acp`), a fork of opencode with the same tools, pointed at the scripted model the same way."""
from __future__ import annotations

import json
from typing import TYPE_CHECKING

from agents.opencode import respond  # noqa: F401

if TYPE_CHECKING:
    from bench import Bench


def prepare(bench: Bench) -> tuple[list[str], dict[str, str]]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{bench.url}/v1", "apiKey": "dummy"},
        "models": {"scripted": {"name": "Scripted", "limit": {"context": 200_000, "output": 8_000}}},
    }
    config = {"provider": {"lab": provider}, "enabled_providers": ["lab"], "model": "lab/scripted", "share": "disabled"}
    folder = bench.home / ".config" / "kilo"
    folder.mkdir(parents=True)
    (folder / "kilo.json").write_text(json.dumps(config))
    env = {f"KILO_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
    env |= {"npm_config_offline": "true", "KILO_TELEMETRY_LEVEL": "off", "PATH": bench.path_with_ripgrep()}
    return [str(next(bench.bin.glob("@kilocode/cli-*/bin/kilo"))), "acp"], env
