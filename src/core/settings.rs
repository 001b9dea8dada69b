//! What the core is told at its start.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::flavor::{Flavor, SubagentReach};
use crate::policy::{Admission, Disk, Landmarks, Mode, Reviewer, Workspace};

/// Fixed for the life of a gate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub(crate) start_mode: Mode,
    pub(crate) admission: Admission,
    pub(crate) subagent_ceiling: Option<Mode>,
    /// The mode of its own that a generic agent is kept in.
    pub(crate) native_mode: Option<String>,
    /// The flavor was named, not found from the command.
    pub(crate) flavor_given: bool,
    /// The agent was started as trusting its workspace.
    pub(crate) launched_trusted: bool,
    /// There is no editor, so no prompt is a person's and nobody could leave plan.
    pub(crate) unattended: bool,
    /// A person answers its questions all the same, on a terminal.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_terminal: bool,
    /// No answer but "once" is offered.
    pub(crate) no_always: bool,
    /// The agent serves as a checker.
    pub(crate) denies_all: bool,
    /// The model learns at once why an action was denied.
    pub(crate) explains_denials: bool,
    /// A request whose call has already failed with its batch asks nobody. Only the gate of an
    /// older recording did otherwise.
    pub(crate) withdraws_late_requests: bool,
    #[serde(skip_serializing_if = "SandboxState::is_off")]
    pub(crate) sandbox: SandboxState,
    pub(crate) additional_directories: Vec<PathBuf>,
    pub(crate) landmarks: Rc<Landmarks>,
    /// Only replay takes a layer out, to show what a recording needs it for.
    #[serde(skip)]
    pub(crate) without: Option<Layer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SandboxState {
    #[default]
    Off,
    /// It was asked for. Where no agent is started, it is taken to hold.
    Assumed,
    /// With the cause, and what to do about it.
    Unavailable(String),
    /// Its canary has passed, and the agent was given this file as its shell.
    Ready(String),
}

impl SandboxState {
    pub(crate) fn is_off(&self) -> bool {
        *self == Self::Off
    }

    pub(crate) fn shell(&self) -> Option<&str> {
        match self {
            Self::Ready(shell) => Some(shell),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Layer {
    /// What the flavor adds to `initialize`
    InitializeMeta,
    /// The flavor's permission disposition hook
    DispositionHook,
}

/// Whether the checker reviews what a subagent does.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SubagentReview {
    On,
    /// There is a checker, but no subagent's action can reach it.
    Inert,
    Off,
}

impl Settings {
    /// Whether a question reaches anybody.
    pub(crate) fn has_person(&self) -> bool {
        !self.unattended || self.has_terminal
    }
    pub(crate) fn workspace(&self, cwd: &Path, more: &[PathBuf], disk: &dyn Disk) -> Workspace {
        let landmarks = self.landmarks.clone();
        let mut workspace = Workspace {
            cwd: cwd.to_owned(),
            landmarks,
            ..Workspace::default()
        };
        for folder in [cwd.to_owned()]
            .iter()
            .chain(more)
            .chain(&self.additional_directories)
        {
            if let Some(resolved) = disk.resolve(&workspace.absolute(folder)) {
                workspace.roots.push(resolved.path);
            }
        }
        workspace
    }

    pub(crate) fn subagent_review(&self, flavor: &Flavor) -> SubagentReview {
        let is_out_of_reach = flavor.manifest.subagents == SubagentReach::Ungated
            || self.subagent_ceiling.is_some_and(|mode| mode < Mode::Auto);
        match self.admission.reviewer {
            Reviewer::Missing | Reviewer::Off | Reviewer::Advisory => SubagentReview::Off,
            Reviewer::Native | Reviewer::Model if is_out_of_reach => SubagentReview::Inert,
            Reviewer::Native | Reviewer::Model => SubagentReview::On,
        }
    }
}
