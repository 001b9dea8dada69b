//! How an agent is started: a plan that its flavor edits and the driver carries out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::document::{Syntax, SyntaxError, read_json5};
use super::files::{AgentFiles, Installation};
use super::hook::Hook;
use crate::text::code;

pub(crate) struct Launch<'a> {
    pub(crate) argv: Vec<String>,
    /// Changes to the gate's environment; `None` removes a variable.
    pub(crate) env: BTreeMap<String, Option<String>>,
    /// To be written before the start, all below `folder`.
    pub(crate) files: Vec<(PathBuf, String)>,
    /// To be made after those, wherever no file is yet.
    pub(crate) links: Vec<LaunchLink>,
    /// Flags of the user's that were taken out.
    pub(crate) dropped: Vec<String>,

    pub(crate) folder: PathBuf,
    pub(crate) cwd: PathBuf,
    pub(crate) gate_program: PathBuf,
    /// Where an administrator keeps settings.
    pub(crate) system_config: &'a str,
    /// Random, and new for each launch.
    pub(crate) secret: String,
    pub(crate) is_trusted: bool,
    /// The gate's own shell, where there is a sandbox.
    pub(crate) shim: Option<PathBuf>,
    pub(crate) agent_files: &'a AgentFiles,
    pub(crate) hook: Option<&'a Hook>,
    pub(crate) on: &'a dyn Installation,
}

/// A path in the launch's folder that leads to one of the user's.
#[derive(Clone)]
pub(crate) enum LaunchLink {
    File {
        at: PathBuf,
        to: PathBuf,
    },
    /// The folder is made if it is missing.
    Folder {
        at: PathBuf,
        to: PathBuf,
    },
    /// A folder of the launch's own, with a link to each entry.
    Mirror {
        at: PathBuf,
        of: PathBuf,
    },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LaunchError {
    #[error("{} keeps the agent's actions from reaching the gate; leave it out", code(.0))]
    RefusedFlag(String),
    #[error("{name} is not a JSON object: {cause}; mend or unset it")]
    Variable { name: String, cause: json5::Error },
    #[error("{} is not a JSON object: {cause}", path.display())]
    File { path: PathBuf, cause: json5::Error },
    #[error("{} cannot be read: {cause}", path.display())]
    Document {
        path: PathBuf,
        cause: Box<SyntaxError>,
    },
    #[error("{0}")]
    Unreadable(String),
}

impl LaunchError {
    fn in_document(path: &Path, cause: SyntaxError) -> Self {
        Self::Document {
            path: path.to_owned(),
            cause: Box::new(cause),
        }
    }
}

impl Launch<'_> {
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        match self.env.get(name) {
            Some(changed) => changed.clone().filter(|value| !value.is_empty()),
            None => self.on.variable(name),
        }
    }

    pub(super) fn set(&mut self, name: &str, value: impl ToString) {
        self.unset(name);
        self.env.insert(name.to_owned(), Some(value.to_string()));
    }

    pub(super) fn unset(&mut self, name: &str) {
        // `env NAME=value agent` would put it back.
        self.argv.retain(|word| {
            word.split_once('=')
                .is_none_or(|(assigned, _)| assigned != name)
        });
        self.env.insert(name.to_owned(), None);
    }

    /// Takes out each of `flags`. One that is written as `--flag VALUE` takes its value along.
    pub(super) fn drop_flags(&mut self, flags: &[String]) {
        let mut words = std::mem::take(&mut self.argv).into_iter();
        while let Some(word) = words.next() {
            let name = word.split('=').next();
            let listed = flags.iter().find(|flag| flag.split(' ').next() == name);
            // `npx -y` is not the agent's `-y`.
            let follows_npx = self
                .argv
                .last()
                .is_some_and(|last| Path::new(last).ends_with("npx"));
            match listed {
                Some(flag) if flag.contains(' ') && !word.contains('=') => {
                    self.dropped
                        .push(format!("{word} {}", words.next().unwrap_or_default()));
                }
                Some(_) if !follows_npx => self.dropped.push(word),
                _ => self.argv.push(word),
            }
        }
    }

    /// The path of one of the launch's own files.
    pub(super) fn path_of(&self, name: &str) -> String {
        self.folder.join(name).to_string_lossy().into_owned()
    }

    pub(super) fn add_file(&mut self, name: &str, content: impl ToString) {
        self.files
            .push((self.folder.join(name), content.to_string()));
    }

    /// The object in a variable; an empty one if that is not set.
    pub(super) fn json_variable(&self, name: &str) -> Result<Value, LaunchError> {
        object(self.variable(name)).map_err(|cause| LaunchError::Variable {
            name: name.to_owned(),
            cause,
        })
    }

    /// A settings file in any syntax; an empty one if there is no such file.
    pub(super) fn document(&self, path: &Path) -> Result<Value, LaunchError> {
        let text = self.on.read(path).map_err(LaunchError::Unreadable)?;
        let read = Syntax::of(path).read(&text.unwrap_or_default());
        read.map_err(|cause| LaunchError::in_document(path, cause))
    }

    pub(super) fn add_document(&mut self, name: &str, tree: &Value) -> Result<(), LaunchError> {
        let path = Path::new(name);
        let text = Syntax::of(path).write(tree);
        self.add_file(
            name,
            text.map_err(|cause| LaunchError::in_document(path, cause))?,
        );
        Ok(())
    }

    /// The user's file in whose place one of the launch's lies.
    pub(crate) fn original_of(&self, path: &Path) -> Option<PathBuf> {
        self.links.iter().find_map(|link| match link {
            LaunchLink::Mirror { at, of } => Some(of.join(path.strip_prefix(at).ok()?)),
            _ => None,
        })
    }

    /// The object in a settings file; an empty one if there is no such file.
    pub(super) fn json_file(&self, path: &Path) -> Result<Value, LaunchError> {
        let text = self.on.read(path).map_err(LaunchError::Unreadable)?;
        object(text).map_err(|cause| LaunchError::File {
            path: path.to_owned(),
            cause,
        })
    }
}

fn object(text: Option<String>) -> Result<Value, json5::Error> {
    let tree = read_json5(text.as_deref().unwrap_or("{}"))?;
    let is_object = tree.is_object();
    is_object
        .then_some(tree)
        .ok_or_else(|| serde::de::Error::custom("it does not start with `{`"))
}
