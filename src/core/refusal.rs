//! The ways in which a request ends without a yes, each with its words.

use crate::text::code;

/// Claude, Gemini and Qwen hand a denial to the model as an error, which invites a retry.
pub(super) const DO_NOT_RETRY: &str = "This is a permission decision, not a fault. Do not retry it \
    or work around it; go on with what can be done without it.";

pub(super) const REJECTED: &str = "The user rejected this action. Do not try it another way.";

/// A decision against an action.
#[derive(Debug, PartialEq)]
pub(super) enum Objection {
    /// By the person, who may have picked one `option` of the agent's own.
    Rejected { option: Option<String> },
    /// With words for the model: a rule's message, or those of an editor with nobody behind it.
    RejectedWith(String),
    /// By the gate. `why` is a clause in plain words.
    Denied {
        why: String,
        way_out: Option<String>,
        /// For the model, in place of [`DO_NOT_RETRY`].
        advice: Option<&'static str>,
    },
}

/// Why a request ends with no decision.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Withdrawal {
    #[error("the turn was cancelled")]
    TurnCancelled,
    #[error(
        "the agent was about to run it anyway. Nobody answered in time, so the turn was cancelled"
    )]
    Deadline,
    #[error("another call of its batch was refused")]
    BatchFailed,
    #[error("the agent no longer waits for an answer")]
    TakenBack,
    #[error("the agent has gone")]
    AgentGone,
}

/// Why a question got no answer.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Unanswered {
    #[error("the editor's answer was not one of the options")]
    NotAnOption,
    /// With the message of the editor's own error.
    #[error("the editor could not ask: {}", code(.0))]
    EditorError(String),
    /// The editor has gone, or its answer could not be read.
    #[error("the editor could not ask: {}", code(.0))]
    Lost(String),
}
