//! One permission dial with true labels for coding agents that speak the Agent Client Protocol.
//!
//! The product is the `acp-gate` program; this library offers nothing but its entry point.
//! `docs/architecture.md` describes the layers.

// Much of what the core says to a sandbox has no reader where there is none.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod acp;
mod agent_checker;
mod bridge;
mod callback;
mod checker;
mod cli;
mod client;
mod config;
mod core;
mod disk;
mod flavor;
mod gate;
mod hook;
mod host;
mod launch;
mod message;
mod notify;
mod platform;
mod policy;
mod redact;
mod relay;
mod replay;
mod sandbox;
mod shell;
mod shim;
mod store;
mod text;
mod transcript;
mod wildcard;
mod wire;

#[cfg(fuzzing)]
pub mod fuzz;

/// Runs the command line, and returns the exit status.
#[must_use]
pub fn main() -> std::process::ExitCode {
    cli::run().into()
}
