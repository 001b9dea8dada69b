//! What governs the actions of one session: its mode, its workspace and its rules.

use std::path::PathBuf;
use std::rc::Rc;

use super::errors::NoMode;
use super::proof::Proof;
use super::settings::{SandboxState, Settings};
use super::subagents::Subagent;
use super::world::Project;
use crate::policy::{Action, Case, Mode, NotAdmitted, Reviewer, Sandboxing, Workspace};

pub(super) struct Scope {
    pub(super) settings: Rc<Settings>,
    pub(super) phase: Phase,
    /// An admitted mode, or why there is none until a person picks one.
    pub(super) admitted: Result<Mode, NoMode>,
    pub(super) workspace: Workspace,
    pub(super) project: Rc<Project>,
    /// Where the agent works, once it has left the session's folder for a worktree.
    pub(super) moved_to: Option<String>,
    pub(super) proof: Proof,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// Nobody announced it. It may be a subagent of any session, so it is judged in the lowest
    /// mode among them.
    Stray {
        lowest: Mode,
    },
    /// The agent is replaying its history.
    Loading,
    Open,
}

/// What the editor's mode picker shows.
#[derive(Debug, PartialEq)]
pub(crate) struct Picker {
    pub(crate) current: Result<Mode, NoMode>,
    pub(crate) modes: Vec<Mode>,
}

impl Picker {
    /// The id of the current entry while a session has no mode.
    pub(crate) const UNAVAILABLE: &str = "unavailable";
}

impl Scope {
    pub(super) fn stray(settings: Rc<Settings>) -> Self {
        let workspace = Workspace {
            landmarks: settings.landmarks.clone(),
            ..Workspace::default()
        };
        let phase = Phase::Stray { lowest: Mode::Plan };
        Self {
            settings,
            phase,
            admitted: Ok(Mode::Default),
            workspace,
            project: Rc::default(),
            moved_to: None,
            proof: Proof::default(),
        }
    }

    /// Where a call's relative paths start, if not in the session's folder.
    pub(super) fn folder_of(&self, subagent: Option<&Subagent>) -> Option<String> {
        let own = subagent.and_then(|subagent| subagent.cwd.clone());
        own.or_else(|| self.moved_to.clone())
    }

    pub(super) fn adopt(&mut self, project: Rc<Project>) {
        self.workspace.checkouts.clone_from(&project.checkouts);
        self.project = project;
    }

    pub(super) fn folder(&self) -> Option<PathBuf> {
        (!self.is_stray()).then(|| self.workspace.cwd.clone())
    }

    pub(super) fn is_stray(&self) -> bool {
        matches!(self.phase, Phase::Stray { .. })
    }

    pub(super) fn mode(&self) -> Mode {
        *self.admitted.as_ref().unwrap_or(&Mode::Plan)
    }

    /// The mode that an action is judged in.
    pub(super) fn mode_for(&self, is_delegated: bool) -> Mode {
        let subagent_ceiling = self.settings.subagent_ceiling.unwrap_or(Mode::Yolo);
        match self.phase {
            Phase::Stray { lowest } => lowest.min(subagent_ceiling),
            _ if is_delegated => self.mode().min(subagent_ceiling),
            _ => self.mode(),
        }
    }

    pub(super) fn case(&self, is_delegated: bool) -> Case<'_> {
        Case {
            mode: self.mode_for(is_delegated),
            rules: &self.project.rules,
            workspace: &self.workspace,
            reviewer: self.settings.admission.reviewer,
            is_held: false,
            explains_denials: self.settings.explains_denials,
            sandbox: Sandboxing::Off,
        }
    }

    /// For an action that reaches the agent's shell only with a pass of the gate's.
    pub(super) fn case_in_sandbox(&self, action: &Action, is_delegated: bool) -> Case<'_> {
        let sandbox = match self.settings.sandbox {
            SandboxState::Off | SandboxState::Unavailable(_) => Sandboxing::Off,
            SandboxState::Assumed => Sandboxing::Holds,
            SandboxState::Ready(_) if self.is_stray() => Sandboxing::Unproved,
            SandboxState::Ready(_) => self.proof.sandboxing(action),
        };
        Case {
            sandbox,
            ..self.case(is_delegated)
        }
    }

    /// Whether the agent's own classifier is to be on.
    pub(super) fn wants_classifier(&self) -> bool {
        self.mode() == Mode::Auto && self.settings.admission.reviewer == Reviewer::Native
    }

    pub(super) fn admit(&self, mode: Mode) -> Result<Mode, NotAdmitted> {
        self.settings
            .admission
            .admit(mode, self.project.ceiling.as_ref())
    }

    pub(super) fn picker(&self) -> Picker {
        let modes = self
            .settings
            .admission
            .admitted(self.project.ceiling.as_ref());
        Picker {
            current: self.admitted.clone(),
            modes,
        }
    }
}
