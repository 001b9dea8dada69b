//! An agent's settings file as a tree, in the syntax that its name gives.

use std::path::Path;

use serde_json::{Value, json};

use crate::wire;

#[derive(Clone, Copy)]
pub(super) enum Syntax {
    /// With comments and trailing commas.
    Json,
    Toml,
    Yaml,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error(transparent)]
    Json(#[from] json5::Error),
    #[error(transparent)]
    Yaml(#[from] serde_saphyr::Error),
    #[error("{}", .0.message())]
    Toml(#[from] toml::de::Error),
    #[error(transparent)]
    NotToml(#[from] toml::ser::Error),
}

impl Syntax {
    pub(super) fn of(file: &Path) -> Self {
        match file.extension().and_then(|ending| ending.to_str()) {
            Some("toml") => Self::Toml,
            Some("yaml" | "yml") => Self::Yaml,
            _ => Self::Json,
        }
    }

    pub(super) fn read(self, text: &str) -> Result<Value, SyntaxError> {
        Ok(match self {
            _ if text.trim().is_empty() => json!({}),
            Self::Json => read_json5(text)?,
            Self::Toml => toml::from_str(text)?,
            Self::Yaml => serde_saphyr::from_str(text)?,
        })
    }

    pub(super) fn write(self, tree: &Value) -> Result<String, SyntaxError> {
        Ok(match self {
            // JSON is YAML too.
            Self::Json | Self::Yaml => tree.to_string(),
            Self::Toml => toml::to_string(tree)?,
        })
    }
}

pub(super) fn read_json5(text: &str) -> Result<Value, json5::Error> {
    #[derive(serde::Deserialize)]
    struct Shallow(#[serde(deserialize_with = "wire::read_settings")] Value);

    json5::from_str(text).map(|Shallow(tree)| tree)
}
