//! Opening a session by new, load, resume or fork, and the mode that it opens in.

use std::path::PathBuf;
use std::rc::Rc;

use super::context::Context;
use super::errors::{NoMode, SessionError};
use super::scope::{Phase, Picker};
use super::session::{History, Session};
use super::settings::SubagentReview;
use super::steering::NativeModes;
use super::switching;
use super::world::Project;
use crate::flavor::TrustReach;
use crate::message::SessionId;
use crate::policy::{Mode, Workspace};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OpenKind {
    New,
    Load,
    Resume,
    Fork,
}

#[derive(Clone, Debug)]
pub(crate) struct OpenRequest {
    pub(crate) kind: OpenKind,
    /// The session to load, resume or fork.
    pub(crate) source: Option<SessionId>,
    pub(crate) cwd: PathBuf,
    pub(crate) more_folders: Vec<PathBuf>,
    /// A mode that came with the request, which counts as a person's pick. The inner `None` is an
    /// id that is no text.
    pub(crate) picked: Option<Option<String>>,
}

/// A request to open a session, while the agent works on it.
pub(crate) struct Opening {
    /// Known beforehand on load and resume.
    pub(super) id: Option<SessionId>,
    kind: OpenKind,
    workspace: Workspace,
    project: Rc<Project>,
    picked: Option<Mode>,
    /// The mode to start in otherwise.
    restored: Result<Mode, NoMode>,
    stored: Option<Mode>,
}

/// What the editor is told of a session that has opened.
pub(crate) struct Opened {
    pub(crate) id: SessionId,
    pub(crate) picker: Picker,
    pub(crate) is_trusted: bool,
    pub(crate) subagent_review: SubagentReview,
}

impl Opening {
    /// `live` is the request's source, if the gate has it already.
    pub(super) fn new(
        request: OpenRequest,
        live: Option<&Session>,
        cx: &Context,
    ) -> Result<Self, SessionError> {
        let (workspace, project) = grounds_of(&request, cx)?;
        if cx.flavor.manifest.trust == TrustReach::AtLaunch
            && cx.settings.launched_trusted
            && !project.trusted
        {
            return Err(SessionError::TrustedAtLaunch {
                agent: cx.flavor.name.clone(),
                cwd: request.cwd,
            });
        }
        if let Some(file) = project.agent_runs.first().filter(|_| !project.trusted) {
            return Err(SessionError::RunsUntrusted {
                agent: cx.flavor.name.clone(),
                file: file.clone(),
            });
        }
        let picked = match &request.picked {
            Some(id) => Some(switching::admit(id.as_deref(), &project, &cx.settings)?),
            None => None,
        };
        let stored = stored_mode(request.source.as_ref(), live, cx);
        let restored = restore(stored.clone(), &project, cx);
        if let (Err(why), OpenKind::Fork, None) = (&restored, request.kind, picked) {
            return Err(SessionError::NoModeToFork(why.clone()));
        }
        Ok(Self {
            id: if request.kind == OpenKind::Fork {
                None
            } else {
                request.source
            },
            kind: request.kind,
            workspace,
            project,
            picked,
            restored,
            stored: stored.unwrap_or_default(),
        })
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.project.trusted
    }

    /// Makes `session` ready for what the agent sends before it has opened.
    pub(super) fn prepare(&self, session: &mut Session) {
        session.history.is_picked = false;
        if session.scope.is_stray() {
            session.scope.admitted = Ok(Mode::Plan);
            session.scope.phase = Phase::Loading;
            move_to(session, self.workspace.clone(), self.project.clone());
        } else if self.kind == OpenKind::Load {
            session.scope.phase = Phase::Loading;
        }
    }

    pub(super) fn complete(
        self,
        session: &mut Session,
        modes: NativeModes,
        cx: &mut Context,
    ) -> Opened {
        let manifest = &cx.flavor.manifest;
        move_to(session, self.workspace, self.project);
        let plan_file = manifest.files.plan.as_deref();
        session.scope.workspace.assign_to(&session.id.0, plan_file);

        // A person may have picked a mode while the agent was at work.
        let picked_since = session.history.is_picked.then(|| session.scope.mode());
        let mode = self.picked.or(picked_since).map_or(self.restored, Ok);
        session.scope.admitted = mode.and_then(|mode| Ok(session.scope.admit(mode)?));
        session.scope.phase = Phase::Open;
        session.history = History {
            has_opened: true,
            stored: self.stored,
            is_greeted: false,
            ..session.history
        };

        let native_mode = cx.settings.native_mode.as_deref();
        session
            .steering
            .set_up(manifest, native_mode, modes, self.kind == OpenKind::New);
        if let Some(classifier) = &mut cx.classifier {
            classifier.on_opened(&session.id);
        }
        switching::reconsider(session, cx);
        if let Ok(mode) = session.scope.admitted {
            cx.store_mode(&session.id, Some(mode));
        }
        Opened {
            id: session.id.clone(),
            picker: session.scope.picker(),
            is_trusted: session.scope.project.trusted,
            subagent_review: cx.settings.subagent_review(&cx.flavor),
        }
    }
}

/// The picker that the session would have.
pub(super) fn preview(
    request: &OpenRequest,
    live: Option<&Session>,
    cx: &Context,
) -> Result<Picker, SessionError> {
    let (_, project) = grounds_of(request, cx)?;
    Ok(Picker {
        current: restore(stored_mode(request.source.as_ref(), live, cx), &project, cx),
        modes: cx.settings.admission.admitted(project.ceiling.as_ref()),
    })
}

fn grounds_of(
    request: &OpenRequest,
    cx: &Context,
) -> Result<(Workspace, Rc<Project>), SessionError> {
    if !request.cwd.is_absolute() {
        return Err(SessionError::RelativeFolder);
    }
    let workspace = cx
        .settings
        .workspace(&request.cwd, &request.more_folders, &*cx.world);
    let project = Project::of(&workspace, &*cx.world)?;
    Ok((workspace, project))
}

fn stored_mode(
    source: Option<&SessionId>,
    live: Option<&Session>,
    cx: &Context,
) -> Result<Option<Mode>, NoMode> {
    match (live, source) {
        (Some(live), _) if live.scope.phase == Phase::Open => live.scope.admitted.clone().map(Some),
        (_, Some(id)) => Ok(cx.world.stored_mode(id)?),
        (_, None) => Ok(None),
    }
}

fn restore(
    stored: Result<Option<Mode>, NoMode>,
    project: &Project,
    cx: &Context,
) -> Result<Mode, NoMode> {
    let admission = &cx.settings.admission;
    match stored? {
        Some(mode) => Ok(admission.admit(mode, project.ceiling.as_ref())?),
        None => Ok(admission.lower(cx.settings.start_mode, project.ceiling.as_ref())),
    }
}

fn move_to(session: &mut Session, workspace: Workspace, project: Rc<Project>) {
    // What was allowed in the old folder would mean something else in the new one.
    if workspace.cwd != session.scope.workspace.cwd {
        session.calls.revoke();
    }
    session.scope.workspace = workspace;
    session.scope.adopt(project);
}
