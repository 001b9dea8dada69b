//! Why the gate waits for the answer to a request.

use std::rc::Rc;

use serde_json::Value;

use crate::acp::editor_call::FileAccess;
use crate::core::{OpenRequest, Opening, Question, Step};
use crate::message::{SessionId, Ticket};

pub(super) enum Purpose {
    /// Only to pass it back.
    Relay,
    Initialize,
    Login,
    /// With the params that the agent got.
    Open(Box<Opening>, Value),
    Preview(OpenRequest),
    Turn(SessionId),
    Interjection(SessionId),
    SetOption(SessionId),
    /// With `as_option`, the editor set the option that the gate made of the agent's models.
    SetModel {
        session: SessionId,
        model: Value,
        as_option: bool,
    },
    Close {
        session: SessionId,
        is_deleted: bool,
    },
    /// Grok reads and writes its plan through the editor, and Zed refuses any path outside the
    /// project. Where the editor refuses, the gate does it instead.
    PlanFile(FileAccess),

    // The gate's own requests.
    Steer {
        session: SessionId,
        step: Step,
        span: tracing::Span,
    },
    Ask(Ticket, Rc<Question>),
}

impl Purpose {
    /// Whether the gate reads the result. If not, that passes whatever it holds.
    pub(super) fn reads_result(&self) -> bool {
        !matches!(
            self,
            Self::Relay | Self::Login | Self::PlanFile(_) | Self::Turn(_)
        )
    }
}
