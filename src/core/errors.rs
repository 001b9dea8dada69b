//! Why the core refuses what the editor asks of a session.

use std::path::PathBuf;

use super::world::FileError;
use crate::message::SessionId;
use crate::policy::{NotAdmitted, UnknownMode};
use crate::text::code;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum SessionError {
    #[error("no session {} is open; start or load it first", code(&.0.0))]
    NotOpen(SessionId),
    #[error("the session is still loading; send the prompt again when it has loaded")]
    StillLoading,
    #[error("`cwd` must be an absolute path")]
    RelativeFolder,
    #[error("the agent named no session")]
    Unnamed,
    #[error(
        "{agent} was started in a trusted folder and would adopt {}, which is not trusted; start \
         it there, or run `acp-gate trust` there",
        code(&cwd.to_string_lossy())
    )]
    TrustedAtLaunch { agent: String, cwd: PathBuf },
    #[error(
        "{agent} would run {} unasked, and this workspace is not trusted; read that, and then run \
         `acp-gate trust` there",
        code(&file.to_string_lossy())
    )]
    RunsUntrusted { agent: String, file: PathBuf },
    #[error(transparent)]
    File(#[from] FileError),

    #[error("a mode is given by its id, as text")]
    ModeIsNoText,
    #[error(transparent)]
    UnknownMode(#[from] UnknownMode),
    #[error(transparent)]
    NotAdmitted(#[from] NotAdmitted),
    #[error("{} is one of the agent's own modes, which the gate sets; use `mode`", code(.0))]
    AgentsDial(String),
    #[error("{0}. Pick another mode to go on")]
    NoMode(NoMode),
    #[error("{0}. Pick a mode before forking")]
    NoModeToFork(NoMode),

    #[error(
        "{} would act or change permissions without asking; use the mode picker",
        code(&format!("/{}", .0))
    )]
    RefusedCommand(String),
    #[error("{0}, so it may act without asking; the prompt was not sent")]
    Stuck(NotSteered),
}

/// Why a session has no mode until a person picks one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum NoMode {
    #[error("this session's mode {0}")]
    NotAdmitted(#[from] NotAdmitted),
    #[error("this session's mode is not known: {0}")]
    Unknown(#[from] FileError),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the agent did not take its own mode {}: {}", code(wanted), code(why))]
pub(crate) struct NotSteered {
    pub(super) wanted: String,
    pub(super) why: String,
}
