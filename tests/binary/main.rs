//! Tests that go through the built binary. They need no agent, account or network.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod checker;
mod commands;
mod config;
mod denials;
mod docs;
mod editor_calls;
mod flavors;
mod grok;
mod habits;
mod manifests;
mod modes;
mod oracle;
mod permissions;
mod process;
mod questions;
mod replay;
mod sdk_peer;
mod sessions;
mod streams;
mod support;
mod table;
mod tasks;
