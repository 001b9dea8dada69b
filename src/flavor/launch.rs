//! How an agent is started: a plan that its flavor edits and the driver carries out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Holds a [`Relay`], and makes the gate's own program be that relay.
pub(crate) const RELAY_VARIABLE: &str = "ACP_GATE_RELAY";

/// In a launch's folder, for an agent that is told by file. It holds one [`Explanation`] a line.
pub(crate) const EXPLANATIONS_FILE: &str = "explanations.ndjson";

/// Why a call was denied, for the model.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Explanation {
    pub(crate) session: String,
    pub(crate) call: String,
    pub(crate) text: String,
}

pub(crate) struct Launch<'a> {
    pub(crate) argv: Vec<String>,
    /// Changes to the gate's environment; `None` removes a variable.
    pub(crate) env: BTreeMap<String, Option<String>>,
    /// To be written before the start, all in `folder`.
    pub(crate) files: Vec<(PathBuf, String)>,
    /// Flags of the user's that were taken out.
    pub(crate) dropped: Vec<String>,

    pub(crate) folder: PathBuf,
    pub(crate) cwd: PathBuf,
    pub(crate) agent_home: PathBuf,
    pub(crate) gate_program: PathBuf,
    pub(crate) trusted: bool,
    pub(crate) inherited: &'a dyn Fn(&str) -> Option<String>,
    /// `Ok(None)` for a file that does not exist.
    pub(crate) read: &'a dyn Fn(&Path) -> Result<Option<String>, String>,
}

/// The gate's program, standing between an agent's adapter and the program behind it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Relay {
    pub(crate) flavor: String,
    pub(crate) argv: Vec<String>,
    pub(crate) unset: String,
    pub(crate) explanations: Option<PathBuf>,
    pub(crate) trusted: bool,
}

impl Launch<'_> {
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.env
            .get(name)
            .cloned()
            .unwrap_or_else(|| (self.inherited)(name))
            .filter(|value| !value.is_empty())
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

    /// Moves what `env NAME=value agent` sets into the plan, so that a flavor can read and merge it.
    pub(crate) fn adopt_assignments(&mut self) {
        if self
            .argv
            .first()
            .is_some_and(|program| Path::new(program).ends_with("env"))
        {
            for (name, value) in self.argv[1..].iter().map_while(|word| word.split_once('=')) {
                self.env.insert(name.to_owned(), Some(value.to_owned()));
            }
        }
    }

    pub(super) fn push(&mut self, words: &[&str]) {
        self.argv
            .extend(words.iter().map(|word| (*word).to_owned()));
    }

    /// Takes out switches, and `valued` flags with their values.
    pub(super) fn drop_flags(&mut self, switches: &[&str], valued: &[&str]) {
        let mut words = std::mem::take(&mut self.argv).into_iter();
        while let Some(word) = words.next() {
            let flag = word.split('=').next().unwrap_or_default();
            // `npx -y` is not the agent's `-y`.
            let is_launchers = self
                .argv
                .last()
                .is_some_and(|last| Path::new(last).ends_with("npx"));
            if valued.contains(&word.as_str()) {
                self.dropped
                    .push(format!("{word} {}", words.next().unwrap_or_default()));
            } else if (switches.contains(&flag) || valued.contains(&flag)) && !is_launchers {
                self.dropped.push(word);
            } else {
                self.argv.push(word);
            }
        }
    }

    pub(super) fn file(&mut self, name: &str, content: impl ToString) -> String {
        let path = self.folder.join(name);
        self.files.push((path.clone(), content.to_string()));
        path.to_string_lossy().into_owned()
    }

    /// The object in a variable; an empty one if that is not set.
    pub(super) fn json_variable(&self, name: &str) -> Result<Value, String> {
        object(self.variable(name)).map_err(|why| format!("{name} {why}; mend or unset it"))
    }

    /// The object in a settings file; an empty one if there is no such file.
    pub(super) fn json_file(&self, path: &Path) -> Result<Value, String> {
        object((self.read)(path)?).map_err(|why| format!("{} {why}", path.display()))
    }
}

fn object(text: Option<String>) -> Result<Value, String> {
    let members: serde_json::Map<String, Value> = json5::from_str(text.as_deref().unwrap_or("{}"))
        .map_err(|error| format!("is not a JSON object: {error}"))?;
    Ok(members.into())
}
