//! The Agent Client Protocol, version 1. No other module knows its methods or its keys.
//!
//! It reads frames into the types of `message` and `core`, and spells the core's outputs. What is
//! judged is never read through the SDK's types, which skip what they cannot parse. Those types
//! build what the gate itself says.

mod call;
mod cards;
pub(crate) mod control;
pub(crate) mod editor_call;
mod examples;
pub(crate) mod handshake;
mod layout;
pub(crate) mod mcp;
mod method;
pub(crate) mod models;
pub(crate) mod opening;
pub(crate) mod options;
mod overheard;
pub(crate) mod permission;
pub(crate) mod prompt;
pub(crate) mod question;
pub(crate) mod recorded;
pub(crate) mod story;
mod substance;
mod typed;
pub(crate) mod update;

pub(crate) use cards::Cards;
pub(crate) use examples::check_examples;
pub(crate) use method::{Method, Outgoing, session_in};
pub(crate) use overheard::{Onlooker, Overheard};
pub(crate) use substance::Substance;
