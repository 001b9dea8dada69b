//! What the core and the sandbox tell each other.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::message::{CallId, SessionId};
use crate::policy::{Boundary, Fence};

#[derive(Debug)]
pub(crate) enum Errand {
    Admit(Box<Pass>),
    /// These files are about to be written with the gate's leave.
    Spare(Vec<PathBuf>),
    EndCall {
        session: SessionId,
        call: CallId,
        has_succeeded: bool,
    },
    /// Whatever has not started yet runs read-only.
    Restrain(SessionId),
    EndTurn(SessionId),
    Close(SessionId),
}

/// Lets one command run, once.
#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub(crate) session: SessionId,
    /// That session, or its subagent's.
    pub(crate) asked_in: SessionId,
    pub(crate) call: CallId,
    pub(crate) line: String,
    /// If the agent starts a shell for each of several commands: those, each of which it lets run.
    pub(crate) separate_lines: Vec<String>,
    pub(crate) boundary: Boundary,
    /// It would not have been allowed without the sandbox.
    pub(crate) needs_sandbox: bool,
    pub(crate) only_reads: bool,
    /// For the model, if it fails inside.
    pub(crate) hint: Option<String>,
    pub(crate) fence: Fence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ShellReport {
    pub(crate) session: SessionId,
    #[serde(flatten)]
    pub(crate) finding: Finding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Finding {
    /// This command has come through the shim.
    Arrived(String),
    /// This one has failed inside.
    Failed(String),
    /// A call has ended, and its command has not come yet.
    Overdue,
    /// It never came.
    Missed {
        line: String,
        needed_sandbox: bool,
        has_succeeded: bool,
    },
    /// Files that a confined command was not to make, each with where it was moved to.
    PutAside(Vec<(PathBuf, Option<PathBuf>)>),
    /// Why a command could not be confined.
    Broken(String),
}
