//! One permission dial with true labels for coding agents that speak the Agent Client Protocol.
//!
//! The product is the `acp-gate` program; this library offers nothing but its entry point.
//! `docs/architecture.md` describes the layers. Each module imports only from the groups above its
//! own.

// Much of what the core says to a sandbox has no reader where there is none.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

// Text, bytes and shell syntax.
mod platform;
mod redact;
mod shell;
mod text;
mod wire;

// The table.
mod policy;

// What editor and agent say, as types.
mod message;

// Agents, models and files.
mod callback;
mod checker;
mod disk;
mod flavor;
mod notify;
mod store;

// The decisions.
mod core;

// The protocol.
mod acp;

// The state machine, which does no I/O.
mod gate;

mod config;
mod sandbox;
mod transcript;

// Its two drivers, and the world that the live one gives it.
mod bridge;
mod host;
mod replay;

// What is built from the bridge.
mod agent_checker;
mod client;
mod launch;

// What the gate's program is when an agent starts it.
mod hook;
mod shim;

mod relay;

mod cli;

#[cfg(fuzzing)]
pub mod fuzz;

/// Runs the command line, and returns the exit status.
#[must_use]
pub fn main() -> std::process::ExitCode {
    cli::run().into()
}
