//! Everything besides the action that a decision depends on.

use serde::{Deserialize, Serialize};

use super::{Mode, Reviewer, Rules, Workspace};

#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) mode: Mode,
    pub(crate) rules: &'a Rules,
    pub(crate) workspace: &'a Workspace,
    pub(crate) reviewer: Reviewer,
    /// The flavor's disposition hook says that the agent's own classifier held this action.
    pub(crate) is_held: bool,
    /// The model learns at once why an action was denied, and so can try another way.
    pub(crate) explains_denials: bool,
    pub(crate) sandbox: Sandboxing,
}

/// What the gate's own sandbox can do for one command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sandboxing {
    Off,
    /// It is on, but nothing shows yet that the command will come through it.
    Unproved,
    Holds,
    /// It holds, and this very command has failed inside.
    Tried,
}

/// How far a command may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Boundary {
    ReadOnly,
    /// It can write the workspace, less its protected files, and has no network.
    Workspace,
    None,
}
