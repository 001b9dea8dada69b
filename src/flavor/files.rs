//! A manifest's `[files]`: where an agent keeps its settings, its rules and its own notes.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde::Deserialize;

use super::rule_files::{RuleFormat, RuleTier};
use crate::policy::Housekeeping;

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{env:(\w+)(?::([^}]*))?\}").expect("the pattern is a constant"));

/// The machine as the agent will find it.
pub(crate) trait Installation {
    fn command(&self) -> &[String];

    /// If it is set and not empty.
    fn variable(&self, name: &str) -> Option<String>;

    fn users_home(&self) -> &Path;

    /// `Ok(None)` for a file that does not exist.
    fn read(&self, path: &Path) -> Result<Option<String>, String>;

    /// What exists of a path with wildcards.
    fn matches(&self, pattern: &Path) -> Vec<PathBuf>;
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AgentFiles {
    /// Its folder below the home folder.
    home: Option<String>,
    /// The variable that moves that folder.
    home_variable: Option<String>,
    /// Its administrator's folder.
    system: SystemFolders,
    /// A pattern below `home`, in which `SESSION` is the session's id.
    pub(crate) plan: Option<String>,
    /// Patterns below `home` for the output that it saves, to read it again.
    output: Vec<String>,
    /// Patterns below `home` for the notes that it keeps between sessions.
    memory: Vec<String>,
    /// Files below `home` that grant trust, and so are guarded like the gate's own.
    pub(crate) trust: Vec<String>,
    /// Protected wherever they lie.
    pub(crate) config: Vec<String>,
    /// Folders of skills, below the workspace or the home folder.
    pub(crate) skills: Vec<String>,
    /// What it would adopt from a workspace.
    pub(crate) project: Vec<String>,
    /// Its settings in a workspace, as patterns, whose deny and ask rules count whatever the trust.
    pub(crate) rules: IndexMap<String, RuleFormat>,
    /// The same below `home`.
    user_rules: IndexMap<String, RuleFormat>,
    /// The same below `system`.
    system_rules: IndexMap<String, RuleFormat>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SystemFolders {
    linux: Option<PathBuf>,
    macos: Option<PathBuf>,
    windows: Option<PathBuf>,
}

/// Files with an agent's own rules.
pub(crate) struct RuleFiles {
    pub(crate) pattern: PathBuf,
    pub(crate) format: RuleFormat,
    pub(crate) tier: RuleTier,
}

impl AgentFiles {
    /// Where it keeps its config.
    pub(crate) fn home(&self, on: &dyn Installation) -> Option<PathBuf> {
        let moved = self
            .home_variable
            .as_ref()
            .and_then(|name| on.variable(name));
        locate(
            moved.as_ref().or(self.home.as_ref())?,
            Some(on.users_home()),
            on,
        )
    }

    /// The variables that move its own rules along with that folder.
    pub(crate) fn home_variables(&self) -> Vec<String> {
        let in_path = self
            .home
            .iter()
            .flat_map(|home| VARIABLE.captures_iter(home));
        let names = in_path
            .map(|found| found[1].to_owned())
            .chain(self.home_variable.clone());
        names.filter(|_| !self.user_rules.is_empty()).collect()
    }

    pub(crate) fn system(&self) -> Option<&Path> {
        let folder = if cfg!(target_os = "macos") {
            &self.system.macos
        } else if cfg!(windows) {
            &self.system.windows
        } else {
            &self.system.linux
        };
        folder.as_deref()
    }

    /// The user's and the administrator's.
    pub(super) fn rule_files(&self, on: &dyn Installation) -> Vec<RuleFiles> {
        let home = self.home(on);
        let mut found = Vec::new();
        for (tier, base, patterns) in [
            (RuleTier::System, self.system(), &self.system_rules),
            (RuleTier::User, home.as_deref(), &self.user_rules),
        ] {
            found.extend(patterns.iter().filter_map(|(pattern, format)| {
                Some(RuleFiles {
                    pattern: locate(pattern, base, on)?,
                    format: *format,
                    tier,
                })
            }));
        }
        found
    }

    pub(crate) fn housekeeping(&self, on: &dyn Installation) -> Housekeeping {
        let home = self.home(on);
        let located = |patterns: &[String]| {
            let locate = |pattern: &String| locate(pattern, home.as_deref(), on);
            patterns.iter().filter_map(locate).collect()
        };
        Housekeeping {
            output: located(&self.output),
            memory: located(&self.memory),
        }
    }
}

/// Fills in each `{env:NAME:default}`, and starts from `~` or else from `base`.
pub(super) fn locate(text: &str, base: Option<&Path>, on: &dyn Installation) -> Option<PathBuf> {
    let text = VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let default = found.get(2).map_or("", |default| default.as_str());
        on.variable(&found[1]).unwrap_or(default.to_owned())
    });
    let path = Path::new(&*text);
    match path.strip_prefix("~") {
        _ if text.is_empty() => None,
        Ok(rest) => Some(on.users_home().join(rest)),
        Err(_) if path.is_absolute() => Some(path.to_owned()),
        Err(_) => Some(base?.join(path)),
    }
}
