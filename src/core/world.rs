//! What the core may ask of its driver.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::message::SessionId;
use crate::policy::{Ceiling, Disk, List, Mode, Rules, Skill, Workspace};

/// Every answer is recorded, so that replay runs the same code with no disk.
pub(crate) trait World: Disk {
    /// With no folder: what holds everywhere.
    fn project(&self, cwd: Option<&Path>) -> Result<Rc<Project>, FileError>;

    fn stored_mode(&self, session: &SessionId) -> Result<Option<Mode>, FileError>;

    fn skill(&self, cwd: &Path, name: &str) -> Option<Skill>;

    fn read_plan(&self, path: &Path) -> Option<String>;

    /// Returns whether it was written.
    fn write_plan(&self, path: &Path, plan: &str) -> bool;

    /// Returns the rules that it took back, if any.
    fn store(&self, change: &Change) -> Result<Vec<String>, FileError>;
}

/// A file could not be read or written. The text names it and the cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{0}")]
pub(crate) struct FileError(pub(crate) String);

/// What holds in one workspace. Read again at each prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Project {
    pub(crate) rules: Rules,
    pub(crate) ceiling: Option<Ceiling>,
    pub(crate) trusted: bool,
    /// What the workspace holds that trust would adopt: the gate's, then the agent's.
    pub(crate) ignored: Vec<String>,
    pub(crate) agent_files: Vec<String>,
    /// What the agent would run from it, whatever the trust.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) agent_runs: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
    /// A sentence for each rule of the agent's that lets it act without asking the gate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) open_doors: Vec<String>,
    /// The top of each checkout of its repository, its own first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) checkouts: Vec<PathBuf>,
    /// Where the administrator says that nobody else may allow anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) managed_rules_only: Option<String>,
}

impl Project {
    /// That of the session's folder, with what the files of each further root add.
    pub(crate) fn of(workspace: &Workspace, world: &dyn World) -> Result<Rc<Self>, FileError> {
        let mut project = world.project(Some(&workspace.cwd))?;
        for root in workspace.roots.iter().skip(1) {
            let other = world.project(Some(root))?;
            if other.ceiling.is_some()
                || !other.warnings.is_empty()
                || other.rules.all().iter().any(|rule| rule.base.is_some())
            {
                Rc::make_mut(&mut project).add(&other);
            }
        }
        Ok(project)
    }

    fn add(&mut self, other: &Self) {
        let own = self.rules.all();
        let more = other
            .rules
            .all()
            .iter()
            .filter(|rule| rule.base.is_some() && !own.contains(rule));
        self.rules = self.rules.with(more.cloned().collect::<Vec<_>>());
        self.lower_ceiling(other.ceiling.clone());
        for warning in &other.warnings {
            if !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }

    pub(crate) fn lower_ceiling(&mut self, ceiling: Option<Ceiling>) {
        self.ceiling = self
            .ceiling
            .take()
            .into_iter()
            .chain(ceiling)
            .min_by_key(|ceiling| ceiling.mode);
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// `None` forgets it.
    Mode {
        session: SessionId,
        mode: Option<Mode>,
    },
    Grant {
        cwd: PathBuf,
        list: List,
        rules: Vec<String>,
    },
    /// Takes back the latest grant in that repository.
    Revoke {
        cwd: PathBuf,
    },
    Trust {
        cwd: PathBuf,
    },
}
