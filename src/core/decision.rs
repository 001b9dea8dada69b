//! What was decided about an action, and by whom.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::message::{CallId, SessionId};
use crate::policy::{Analysis, Boundary, Mode, Row, Verdict};
use crate::text;

/// An allow: which action may run, and on whose word.
#[derive(Clone, Debug)]
pub(super) struct Permit {
    pub(crate) analysis: Analysis,
    pub(crate) by: Decider,
    /// Of a command that would not have been allowed without the sandbox.
    pub(crate) needs: Option<Boundary>,
}

/// One line of the audit log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Decision {
    pub(crate) session: SessionId,
    pub(crate) call: CallId,
    pub(crate) mode: Mode,
    pub(crate) action: String,
    pub(crate) verdict: Verdict,
    pub(crate) row: Row,
    pub(crate) reason: String,
    pub(crate) by: Decider,
    /// The session's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) workspace: Option<PathBuf>,
    /// Only where the sandbox was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) boundary: Option<Boundary>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Decider {
    Table,
    Person,
    Checker,
    /// The agent's own classifier was handed the action.
    Classifier,
    /// The request was withdrawn, or could not be put to anyone.
    Gate,
    /// It needed a person, and none was there.
    Unattended,
    /// The checker's objection in yolo, which holds nothing.
    Advice,
    /// It ran without reaching the gate. The verdict is the one that it would have had.
    Nobody,
}

impl Decision {
    /// For a decision that is read back from a recording, where only the row tells.
    pub(crate) fn is_held_by_classifier(&self) -> bool {
        self.row == Row::CLASSIFIER
    }

    /// Whether it puts a question to the editor.
    pub(crate) fn is_question(&self) -> bool {
        self.verdict == Verdict::Ask && matches!(self.by, Decider::Table | Decider::Checker)
    }

    /// What happened, in a few words.
    pub(crate) fn outcome(&self) -> &'static str {
        match (self.by, self.verdict) {
            (Decider::Nobody, _) => "ran unasked",
            (Decider::Advice, _) => "objected to",
            (Decider::Classifier, _) => "to classifier",
            (Decider::Person, Verdict::Allow) => "approved",
            (Decider::Person, _) => "rejected",
            (Decider::Unattended, _) => "refused",
            (Decider::Gate, Verdict::Deny) => "withdrawn",
            (_, Verdict::Allow) => "allowed",
            (_, Verdict::Checker) => "to checker",
            (_, Verdict::Ask) => "asked",
            (_, Verdict::Deny) => "denied",
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = text::clip(&self.action, 120);
        write!(f, "{:<13} {}", self.outcome(), text::one_line(&action))?;
        if self.verdict >= Verdict::Ask && self.by != Decider::Person {
            write!(f, ": {} (row {})", text::one_line(&self.reason), self.row)?;
        }
        Ok(())
    }
}
