//! Decides. It takes typed messages and gives typed [`Output`]s, and knows no frame, clock or file.
//!
//! A request goes through four files: `router` finds its session, `session` keeps it until it
//! ends, `request` judges it, and `question` puts it to the person.

// Values.
mod decision;
mod description;
mod errands;
mod errors;
mod evidence;
mod leeway;
mod output;
mod question;
mod refusal;
mod settings;
mod world;

// What all sessions share.
mod context;

// The parts of a session, each with its own state.
mod calls;
mod chat;

mod proof;
mod request;
mod scope;
mod steering;
mod turn;
mod wishes;

mod passes;
mod session;

// What else happens to a session.
mod chat_command;
mod covers;
mod findings;
mod opening;
mod prompts;
mod status;
mod switching;
mod updates;

mod router;
mod subagents;

// Their paths are Unix's.
#[cfg(test)]
#[cfg(unix)]
mod tests;

pub(crate) use covers::Screening;
pub(crate) use decision::{Decider, Decision};
pub(crate) use description::Description;
pub(crate) use errands::{Errand, Finding, Pass, ShellReport};
pub(crate) use errors::SessionError;
pub(crate) use evidence::evidence;
pub(crate) use opening::{OpenKind, OpenRequest, Opened, Opening};
pub(crate) use output::{CardChange, Output, PromptId, PromptKind, Step, Unsent};
pub(crate) use prompts::{Dispatch, Prompt};
pub(crate) use question::{CardId, Choice, Meaning, Offer, Question};
pub(crate) use refusal::Unanswered;
pub(crate) use router::Router;
pub(crate) use scope::Picker;
pub(crate) use settings::{Layer, SandboxState, Settings, SubagentReview};
pub(crate) use steering::NativeModes;
pub(crate) use turn::Notes;
pub(crate) use world::{Change, FileError, Project, World};
