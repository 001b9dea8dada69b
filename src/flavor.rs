//! What is particular to each agent: a manifest, and for three of them a little code.

mod agent;
mod catalog;
mod code;
mod codex;
mod edits;
mod files;
mod gemini;
mod grok;
mod launch;
mod manifest;
mod reading;
mod recipe;
mod rule_files;
mod shell;
mod tools;

pub(crate) use agent::Flavor;
pub(crate) use catalog::{built_in, detect, generic, named};
pub(crate) use code::{
    CONFINEMENTS_FILE, Classifier, Confinement, Disposition, EXPLANATIONS_FILE, Explanation,
    Extension, Involvement, Order, PROFILES_FOLDER, RELAY_VARIABLE, Relay, SANDBOX_FOLDER,
};
pub(crate) use files::{Installation, RuleFiles};
pub(crate) use launch::Launch;
pub(crate) use manifest::{
    Batches, Denial, Example, MODE_DIAL, Manifest, Requirements, SubagentReach, TrustReach,
};
pub(crate) use reading::{by_protocol, questions};
pub(crate) use rule_files::{OwnRule, RuleFormat, RuleTier, denied_by_profile};
pub(crate) use shell::{ShellCall, ShellRecipe};
