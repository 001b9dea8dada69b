#!/usr/bin/env python3
"""List the functions that a session runs, for `build.rs` to put side by side. Needs Linux and valgrind.

    CARGO_PROFILE_RELEASE_STRIP=false cargo build --release
    bench/order.py target/release/acp-gate >assets/hot-functions.txt
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import relay
import scale

CONFIG = '[permissions]\nask = ["Bash(git push *)"]\ndeny = ["Read(.env)"]\n'


def traced(program: str, scratch: Path) -> str:
    """A stand-in for `program` that notes what it and its keeper run."""
    options = ["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no", f"--callgrind-out-file={scratch}/trace.%p"]
    command = ["valgrind", *options, "--trace-children=yes", "--trace-children-skip=*python*", program]
    script = scratch / "traced"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)
    return str(script)


def run_so_far(pid: int, scratch: Path) -> set[str]:
    """Patterns for the Rust functions that a process has run, without the hashes that differ between builds."""
    subprocess.run(["callgrind_control", "--dump", str(pid)], capture_output=True, check=True)
    trace = (scratch / f"trace.{pid}.1").read_text()
    legacy = re.findall(r"^fn=(_ZN\S+17h)[0-9a-f]{16}E", trace, re.MULTILINE)
    standard = [re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", name) for name in re.findall(r"^fn=(_R\w+)", trace, re.MULTILINE)]
    return {f"{name}*" for name in legacy + standard} | {"main"}


def main(program: str, scratch: Path) -> None:
    os.environ |= {"XDG_CONFIG_HOME": str(scratch), "XDG_STATE_HOME": str(scratch)}
    program = traced(program, scratch)

    with relay.session_with(f"{program} --deny 'Bash(sudo *)' --deny 'Read(.env)' --allow 'Bash(make *)' -- {{agent}}") as editor:
        relay.fire_stream(editor, 5_000, "chunks", stall=1)
        relaying, keeping = (run_so_far(pid, scratch) for pid in editor.wrapper_pids)
    (scratch / "acp-gate/config.toml").write_text(CONFIG)
    gate = scale.Gate(program)
    gate.session(2)
    deciding = run_so_far(gate.process.pid, scratch)
    gate.end()

    print("# Written by bench/order.py, and read by build.rs.")
    listed: set[str] = set()
    for title, names in (("The keeper", keeping), ("Starting and relaying", relaying), ("Reading a config, and deciding", deciding)):
        print(f"# {title}", *sorted(names - listed), sep="\n")
        listed |= names


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
