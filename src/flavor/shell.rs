//! A manifest's `[shell]`: how the agent is given the gate's shell, and how its calls of that read.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::edits::Edits;
use super::launch::{Launch, LaunchError};
use super::recipe::Recipe;
use crate::shell::quote;

const STARTUP_VARIABLE: &str = "BASH_ENV";
const STARTUP_FILE: &str = "bash-startup";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ShellRecipe {
    launch: Recipe,
    /// It runs `/bin/bash -c` whatever it is told, so a start-up file hands the line over.
    by_startup_file: bool,
    /// What it has the editor run would not come through the gate's shell.
    pub(crate) withholds_terminal: bool,
    open: Edits,
    /// It runs zsh where that is the user's shell. Otherwise it runs bash.
    pub(crate) takes_zsh: bool,
    /// It runs zsh wherever there is one.
    pub(crate) prefers_zsh: bool,
    /// A call without this variable is one of the agent's own.
    marked_by: Option<String>,
    /// So is one whose last argument matches this.
    own: Option<ArgumentPattern>,
    /// Its group is the command, where the last argument holds more than that.
    line: Option<ArgumentPattern>,
    /// That group is one quoted word.
    line_is_quoted: bool,
    /// The variable that moves its temporary files, which its commands write too.
    pub(crate) temporary: Option<String>,
    /// A pattern for its own folders in the temporary folder, which no confined command may change.
    pub(crate) kept_in_temporary: Option<String>,
    /// The variables that hold the ids.
    session: Option<String>,
    call: Option<String>,
}

/// Compiled on first use, since every start reads every manifest.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
struct ArgumentPattern {
    text: Spanned<String>,
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

/// What a call of the shell says of the command that it is to run.
#[derive(Debug)]
pub(crate) struct ShellCall {
    pub(crate) line: String,
    /// It looks like one that the agent makes for itself.
    pub(crate) is_own: bool,
    pub(crate) session: Option<String>,
    pub(crate) call: Option<String>,
}

impl ShellRecipe {
    pub(super) fn follow(&self, launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        if let Some(shim) = launch.shim.as_ref().filter(|_| self.by_startup_file) {
            let restore = match launch.variable(STARTUP_VARIABLE) {
                Some(users) => format!("export {STARTUP_VARIABLE}={}", quote(&[users])),
                None => format!("unset {STARTUP_VARIABLE}"),
            };
            let shim = quote(&[shim.to_string_lossy()]);
            let script = format!(
                "{restore}\nif [ -n \"${{BASH_EXECUTION_STRING-}}\" ]; then\n  exec {shim} -c \"$BASH_EXECUTION_STRING\"\n  exit 126\nfi\n"
            );
            launch.add_file(STARTUP_FILE, script);
            launch.set(STARTUP_VARIABLE, launch.path_of(STARTUP_FILE));
            // At level 1 with a socket for its input, bash reads `.bashrc` instead.
            launch.set("SHLVL", 2);
        }
        self.launch.follow(launch)
    }

    pub(crate) fn edit_opening(&self, params: &mut Value, shim: &str) {
        self.open
            .apply_with(params, true, &|text| text.replace("{shell}", shim));
    }

    /// Why a pattern does not compile, at that pattern's place in the manifest.
    pub(super) fn broken_pattern(&self) -> Option<Spanned<String>> {
        self.own.iter().chain(&self.line).find_map(|pattern| {
            let why = pattern.regex().err()?.to_string();
            Some(Spanned::new(pattern.text.span(), why))
        })
    }

    pub(crate) fn read(&self, last_argument: &str, env: &BTreeMap<String, String>) -> ShellCall {
        let variable = |name: &Option<String>| env.get(name.as_ref()?).cloned();
        let is_own = (self.marked_by.is_some() && variable(&self.marked_by).is_none())
            || self
                .own
                .as_ref()
                .is_some_and(|own| own.regex().is_ok_and(|own| own.is_match(last_argument)));
        let inner = self.line.as_ref().and_then(|line| {
            let text = line.regex().ok()?.captures(last_argument)?.get(1)?.as_str();
            match self.line_is_quoted {
                true => shlex::split(text)?.into_iter().next(),
                false => Some(text.to_owned()),
            }
        });
        ShellCall {
            is_own,
            line: inner.unwrap_or_else(|| last_argument.to_owned()),
            session: variable(&self.session),
            call: variable(&self.call),
        }
    }
}

impl ArgumentPattern {
    fn regex(&self) -> Result<&Regex, &regex::Error> {
        self.compiled
            .get_or_init(|| Regex::new(self.text.get_ref()))
            .as_ref()
    }
}
