//! What a checker is told, and what it may say.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Mode;

/// Nothing that the agent said, and no tool's output.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Evidence {
    /// The person's own words in this session, oldest first.
    pub(crate) prompts: Vec<String>,
    pub(crate) action: String,
    /// What the action's notation leaves out: a tool's arguments, an edit's text, a command's folder.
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
