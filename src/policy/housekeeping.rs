//! The files that an agent keeps for itself outside the workspace, and goes back to.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::wildcard::matches_wildcard;

/// Absolute patterns. Each stands for all that is below it, too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Housekeeping {
    /// What its commands printed.
    pub(crate) output: Vec<PathBuf>,
    pub(crate) memory: Vec<PathBuf>,
}

impl Housekeeping {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// With the placeholders filled in. An agent may name a project after any of `folders`.
    pub(crate) fn of_session(&self, session: &str, folders: &[&Path]) -> Self {
        let for_each_folder = |pattern: &PathBuf| {
            let pattern = pattern.to_string_lossy().replace("{session}", session);
            folders
                .iter()
                .map(move |folder| in_project(&pattern, folder))
        };
        let filled = |patterns: &[PathBuf]| {
            let mut filled: Vec<_> = patterns.iter().flat_map(for_each_folder).collect();
            filled.dedup();
            filled
        };
        Self {
            output: filled(&self.output),
            memory: filled(&self.memory),
        }
    }
}

fn in_project(pattern: &str, folder: &Path) -> PathBuf {
    let slug = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let path = folder.to_string_lossy();
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    pattern
        .replace("{project}", &slug(&path))
        .replace("{project_name}", &slug(&name.to_lowercase()))
        .replace("{project_hash}", &format!("{:x}", Sha256::digest(&*path)))
        .into()
}

/// Whether the resolved `path` is at or below one of `patterns`.
pub(super) fn is_among(patterns: &[PathBuf], path: &Path) -> bool {
    patterns.iter().any(|pattern| {
        let mut names = path.iter().map(|name| name.to_string_lossy());
        pattern.iter().all(|wanted| {
            names
                .next()
                .is_some_and(|name| matches_wildcard(&wanted.to_string_lossy(), &name))
        })
    })
}
