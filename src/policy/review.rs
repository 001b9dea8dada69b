//! What a checker is told, and what it may say.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Mode;
use crate::text::code;

/// Nothing that the agent said, and no tool's output.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Evidence {
    /// The person's own words in this session, oldest first.
    pub(crate) prompts: Vec<String>,
    pub(crate) action: String,
    /// What the action's notation leaves out: a tool's arguments, an edit's text, a command's
    /// folder.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(crate) details: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) skill: Option<Skill>,
    pub(crate) workspace: Vec<PathBuf>,
    pub(crate) mode: Mode,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Skill {
    pub(crate) location: PathBuf,
    pub(crate) excerpt: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Opinion {
    Allow(String),
    Ask(String),
    /// No verdict came, and why.
    Failed(String),
}

/// Why an action that the table leaves to the checker cannot be put to it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum NoReview {
    #[error("there is no checker")]
    NoChecker,
    #[error("the agent's own classifier is not on, though it was asked to be")]
    ClassifierIsOff,
    #[error("the agent's own classifier does not see this call")]
    ClassifierIsBlind,
    #[error("the checker cannot judge it: {0}")]
    Evidence(#[from] NoEvidence),
}

/// Why the checker cannot be shown all of an action.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum NoEvidence {
    #[error("the agent does not name the file")]
    UnnamedFile,
    #[error("the gate cannot tell what this agent's tool does")]
    UnreadTool,
    #[error("the skill {} was not found", code(.0))]
    UnknownSkill(String),
    #[error("the action is too large to show to it whole")]
    LargeAction,
    #[error("hiding what looks like a secret in it would hide a path too")]
    SecretInPath,
    #[error("one of your latest prompts is too long to show to it whole")]
    LongPrompt,
}
