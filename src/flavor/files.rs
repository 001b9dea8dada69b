//! A manifest's `[files]`: where an agent keeps its settings, its rules and its own notes.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde::Deserialize;

use super::document::Syntax;
use super::edits::Condition;
use super::rule_format::{RuleFormat, RuleTier};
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
    home: Option<Location>,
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
    /// What it runs from a workspace whatever the trust: patterns, each with a condition on the file.
    runs: IndexMap<String, Condition>,
    /// Its settings in a workspace, as patterns, whose deny and ask rules count whatever the trust.
    pub(crate) rules: IndexMap<String, RuleFormat>,
    /// The same below `home`.
    user_rules: IndexMap<String, RuleFormat>,
    /// The same below `system`.
    system_rules: IndexMap<String, RuleFormat>,
    /// Files below `home` that the recipe cannot undo, if one of their conditions holds.
    outranking: IndexMap<String, Vec<Condition>>,
}

/// A path, or several of which the first counts whose variables are set.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a path, or a list of paths")]
pub(super) enum Location {
    One(String),
    FirstOf(Vec<String>),
}

impl Location {
    fn choices(&self) -> &[String] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::FirstOf(paths) => paths,
        }
    }

    pub(super) fn find(&self, base: Option<&Path>, on: &dyn Installation) -> Option<PathBuf> {
        self.choices()
            .iter()
            .find_map(|path| locate(path, base, on))
    }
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
        let base = Some(on.users_home());
        match moved {
            Some(moved) => locate(&moved, base, on),
            None => self.home.as_ref()?.find(base, on),
        }
    }

    /// The user's files that let it act without asking, whatever the recipe.
    pub(crate) fn outranking(&self, on: &dyn Installation) -> Vec<PathBuf> {
        let home = self.home(on).unwrap_or_default();
        let files = self.outranking.iter();
        files
            .flat_map(|(pattern, conditions)| fitting(&home.join(pattern), conditions, on))
            .collect()
    }

    /// The files in `folder` that it would run, or run commands from.
    pub(crate) fn run_from(&self, folder: &Path, on: &dyn Installation) -> Vec<PathBuf> {
        let files = self.runs.iter();
        files
            .flat_map(|(pattern, condition)| {
                fitting(&folder.join(pattern), std::slice::from_ref(condition), on)
            })
            .collect()
    }

    /// The variables that move its own rules along with that folder.
    pub(crate) fn home_variables(&self) -> Vec<String> {
        let in_path = self
            .home
            .iter()
            .flat_map(Location::choices)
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

    /// Each pattern for its rule files, of any tier.
    pub(crate) fn rule_formats(&self) -> impl Iterator<Item = (&String, &RuleFormat)> {
        [&self.rules, &self.user_rules, &self.system_rules]
            .into_iter()
            .flatten()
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

/// The files that match and for which any of `conditions` holds, or that cannot be read.
fn fitting(pattern: &Path, conditions: &[Condition], on: &dyn Installation) -> Vec<PathBuf> {
    let fits = |path: &PathBuf| {
        let text = on.read(path).ok().flatten();
        let tree = text.and_then(|text| Syntax::of(path).read(&text).ok());
        tree.is_none_or(|tree| conditions.iter().any(|condition| condition.holds(&tree)))
    };
    on.matches(pattern).into_iter().filter(fits).collect()
}

/// Fills in each `{env:NAME:default}`, and starts from `~` or else from `base`. `None` if a variable
/// with no default is not set.
pub(super) fn locate(text: &str, base: Option<&Path>, on: &dyn Installation) -> Option<PathBuf> {
    let is_missing =
        |found: Captures<'_>| found.get(2).is_none() && on.variable(&found[1]).is_none();
    if VARIABLE.captures_iter(text).any(is_missing) {
        return None;
    }
    let text = VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let default = found.get(2).map_or("", |default| default.as_str());
        on.variable(&found[1]).unwrap_or(default.to_owned())
    });
    let path = Path::new(&*text);
    match path.strip_prefix("~") {
        _ if text.is_empty() => None,
        Ok(rest) => Some(on.users_home().join(rest)),
        Err(_) if path.is_absolute() => Some(path.to_owned()),
        Err(_) => Some(base?.join(path).components().collect()),
    }
}
