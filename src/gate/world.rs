//! What the gate is told at its start, and what it may ask of its driver.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::flavor::{Profile, Subagents};
use crate::policy::{Admission, Ceiling, Disk, Landmarks, Mode, Reviewer, Rules, Skill, Workspace};

/// Fixed for the life of a gate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub(crate) start_mode: Mode,
    pub(crate) admission: Admission,
    pub(crate) subagent_ceiling: Option<Mode>,
    /// The mode of its own that an unknown agent is kept in.
    pub(crate) native_mode: Option<String>,
    /// The flavor was named, not found from the command.
    pub(crate) flavor_given: bool,
    /// The agent was started as trusting its workspace.
    pub(crate) launched_trusted: bool,
    /// There is no editor, so no prompt is a person's and nobody could leave plan.
    pub(crate) unattended: bool,
    /// No answer but "once" is offered.
    pub(crate) no_always: bool,
    /// The agent serves as a checker.
    pub(crate) denies_all: bool,
    pub(crate) additional_directories: Vec<PathBuf>,
    pub(crate) landmarks: Rc<Landmarks>,
    /// Only replay takes a layer out, to show what a recording needs it for.
    #[serde(skip)]
    pub(crate) without: Option<Layer>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Layer {
    /// What the flavor adds to `initialize`
    InitializeMeta,
    /// The flavor's permission disposition hook
    DispositionHook,
}

impl Settings {
    pub(crate) fn workspace(&self, cwd: &Path, more: &[PathBuf], disk: &dyn Disk) -> Workspace {
        let mut workspace = Workspace {
            cwd: cwd.to_owned(),
            landmarks: self.landmarks.clone(),
            ..Workspace::default()
        };
        let folders = [cwd].into_iter().chain(
            more.iter()
                .chain(&self.additional_directories)
                .map(PathBuf::as_path),
        );
        workspace.roots = folders
            .filter_map(|folder| Some(disk.resolve(&workspace.absolute(folder))?.path))
            .collect();
        workspace
    }

    /// Whether the checker reviews what a subagent does.
    pub(crate) fn subagent_reviewer(&self, profile: &Profile) -> &'static str {
        let is_out_of_reach = profile.subagents == Subagents::Removed
            || self.subagent_ceiling.is_some_and(|mode| mode < Mode::Auto);
        match self.admission.reviewer {
            Reviewer::Missing | Reviewer::Off | Reviewer::Advisory => "off",
            Reviewer::Native | Reviewer::Model if is_out_of_reach => "inert",
            Reviewer::Native | Reviewer::Model => "on",
        }
    }
}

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
    pub(crate) warnings: Vec<String>,
}

impl Project {
    /// Whether a session here may stay in `mode`.
    pub(super) fn admit(&self, settings: &Settings, mode: Mode) -> Result<Mode, String> {
        settings
            .admission
            .admit(mode, self.ceiling.as_ref())
            .map_err(|why| format!("this session's mode {why}"))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// `None` forgets it.
    Mode {
        session: String,
        mode: Option<Mode>,
    },
    Grant {
        cwd: PathBuf,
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

/// Every answer is recorded, so that replay runs the same code with no disk.
pub(crate) trait World: Disk {
    /// With no folder: what holds everywhere.
    fn project(&self, cwd: Option<&Path>) -> Result<Rc<Project>, String>;

    fn stored_mode(&self, session: &str) -> Result<Option<Mode>, String>;

    fn skill(&self, cwd: &Path, name: &str) -> Option<Skill>;

    fn read_plan(&self, path: &Path) -> Option<String>;

    /// Returns whether it was written.
    fn write_plan(&self, path: &Path, plan: &str) -> bool;

    /// Returns the rules that it took back, if any.
    fn store(&self, change: &Change) -> Result<Vec<String>, String>;
}
