//! Tests that go through the built binary. They need no agent, account or network.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod agent_rules;
mod always;
mod checker;
mod checker_servers;
mod command_rules;
mod commands;
mod config;
mod denials;
mod docs;
mod editor_calls;
mod flavors;
mod generic;
mod grok;
mod habits;
mod history;
mod homes;
mod hooks;
mod housekeeping;
mod import;
mod limits;
mod load;
mod manifests;
mod mcp;
mod modes;
mod oracle;
mod oversight;
mod package;
mod path_rules;
mod permissions;
mod plan_oracle;
mod process;
mod questions;
mod readings;
mod reads;
mod relay;
mod replay;
mod rule_sources;
#[cfg(target_os = "linux")]
mod sandbox;
mod sandbox_table;
mod sdk_peer;
mod searches;
mod secrets;
mod sessions;
mod streams;
mod support;
mod table;
mod tasks;
mod team_policy;
mod values_oracle;
mod wrappers;
