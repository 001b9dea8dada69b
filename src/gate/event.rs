//! What goes into the gate, and what comes out.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::flavor::Explanation;
use crate::policy::{Evidence, Mode, Opinion, Verdict};
use crate::wire::{Frame, Refusal, Side};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Ticket(pub(super) u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Timer {
    /// The rest of a tool call has not come.
    Details(Ticket),
    /// The agent is about to go on without an answer.
    Deadline(Ticket),
    /// The agent has not answered the gate's own request.
    Steering(u64),
    /// The agent has gone unread for long, since the editor is not reading. Set by the driver.
    Stalled,
}

#[derive(Debug)]
pub(crate) enum Event<'a> {
    Frame(Side, Frame<'a>),
    Refused(Side, Refusal),
    Opinion(Ticket, Opinion),
    Timer(Timer),
    /// Something went wrong around the gate that the person should hear of.
    Trouble(String),
    Gone(Side, String),
}

#[derive(Debug)]
pub(crate) enum Effect {
    /// Pass the event's frame to the other side, in the bytes that it came in.
    Forward,
    /// As `Forward`, for streamed text: until the next event, the same frame with other text may skip the gate.
    Stream,
    Send(Side, String),
    Check(Ticket, Box<Evidence>),
    DropCheck(Ticket),
    Wake(Timer, Duration),
    Decided(Decision),
    /// Write this where the agent will find it, before the answer that follows.
    Explain(Explanation),
    /// The agent is not one that this gate can front. End, with this reason.
    Abort(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Decision {
    pub(crate) session: String,
    pub(crate) call: String,
    pub(crate) mode: Mode,
    pub(crate) action: String,
    pub(crate) verdict: Verdict,
    pub(crate) row: crate::policy::Row,
    pub(crate) reason: String,
    pub(crate) by: Decider,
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
    /// The checker's objection in yolo, which holds nothing.
    Advice,
    /// It ran without reaching the gate. The verdict is the one that it would have had.
    Nobody,
}

impl Decision {
    /// What happened, in a few words.
    pub(crate) fn outcome(&self) -> &'static str {
        match (self.by, self.verdict) {
            (Decider::Nobody, _) => "ran unasked",
            (Decider::Advice, _) => "objected to",
            (Decider::Classifier, _) => "to classifier",
            (Decider::Person, Verdict::Allow) => "approved",
            (Decider::Person, _) => "rejected",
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
        let action = crate::text::clip(&self.action, 120);
        write!(
            f,
            "{:<13} {}",
            self.outcome(),
            crate::text::one_line(&action)
        )?;
        if self.verdict >= Verdict::Ask && self.by != Decider::Person {
            write!(
                f,
                ": {} (row {})",
                crate::text::one_line(&self.reason),
                self.row
            )?;
        }
        Ok(())
    }
}
