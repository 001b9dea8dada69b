#!/usr/bin/env node
// Starts the binary for this system. An editor runs that binary itself: `setup` prints its path.

import { spawn } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

const FROM_SOURCE = "build it from source with `cargo install --locked --path .`";

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * @param {string} why
 * @returns {never}
 */
function fail(why) {
  process.stderr.write(`acp-gate: ${why}; ${FROM_SOURCE}\n`);
  process.exit(1);
}

const native = fileURLToPath(new URL("native", import.meta.url));
const system = `${process.platform}-${process.arch}`;
const program = join(native, system, process.platform === "win32" ? "acp-gate.exe" : "acp-gate");
if (!existsSync(program)) {
  fail(`this package has no binary for ${system}, only for ${readdirSync(native).join(", ")}`);
}

const gate = spawn(program, process.argv.slice(2), { stdio: "inherit" });
// On Windows the console reaches the gate by itself, and `kill` would give it no time to clean up.
for (const signal of SIGNALS) {
  process.on(signal, () => process.platform === "win32" || gate.kill(signal));
}
// The file is there, so what is missing is its loader, as on Alpine.
gate.on("error", (error) => fail(`its binary does not run on this system (${error.message})`));
gate.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
