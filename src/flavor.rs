//! What is particular to each agent: a manifest, and for three of them a little code.

mod agent;
mod any_rules;
mod borrowing;
mod catalog;
mod code;
mod codex;
mod document;
mod edits;
mod files;
mod gemini;
mod grok;
mod hook;
mod launch;
mod lookalikes;
mod manifest;
mod patch;
mod reading;
mod recipe;
mod rule_files;
mod rule_format;
mod saved_rules;
mod shell;
mod texts;
mod tools;

pub(crate) use agent::Flavor;
pub(crate) use any_rules::AnyRules;
pub(crate) use catalog::{built_in, detect, generic, named};
pub(crate) use code::{
    CONFINEMENTS_FILE, Classifier, Confinement, Disposition, EXPLANATIONS_FILE, Explanation,
    Extension, Involvement, Order, PROFILES_FOLDER, RELAY_VARIABLE, Relay, SANDBOX_FOLDER,
};
pub(crate) use files::{Installation, RuleFiles};
pub(crate) use hook::{HOOK_REFUSES, HookedCall};
pub(crate) use launch::{Launch, LaunchLink};
pub(crate) use manifest::{
    Batches, Denial, Example, MODE_DIAL, Manifest, Requirements, SubagentReach, TrustReach,
};
pub(crate) use reading::{by_protocol, questions};
pub(crate) use rule_files::{OwnRule, denied_by_profile};
pub(crate) use rule_format::{RuleFormat, RuleTier};
pub(crate) use shell::{ShellCall, ShellRecipe};
