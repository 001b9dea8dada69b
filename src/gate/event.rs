//! What goes into the gate, and what comes out.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::core::{Decision, Errand, ShellReport};
use crate::flavor::{Confinement, Explanation};
use crate::message::Ticket;
use crate::policy::{Evidence, Opinion};
use crate::wire::{Frame, Refusal, Side};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Timer {
    /// The rest of a tool call has not come.
    Details(Ticket),
    /// The agent is about to go on without an answer.
    Deadline(Ticket),
    /// The agent has not answered the gate's own request.
    Steering(u64),
    /// The editor has had time to take in a session.
    Commands(u64),
    /// The agent has gone unread for long, since the editor is not reading. Set by the driver.
    Stalled,
}

/// The driver's number for one run of an agent's hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct HookId(pub(crate) u64);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HookMessage {
    Call {
        id: HookId,
        says: Value,
    },
    /// It no longer waits for its answer.
    Gone(HookId),
}

impl HookMessage {
    pub(crate) fn id(&self) -> HookId {
        let (Self::Call { id, .. } | Self::Gone(id)) = self;
        *id
    }
}

#[derive(Debug)]
pub(crate) enum Event<'a> {
    Frame(Side, Frame<'a>),
    Refused(Side, Refusal),
    Opinion(Ticket, Opinion),
    Timer(Timer),
    Shell(ShellReport),
    Hook(HookMessage),
    /// Something went wrong around the gate that the person should hear of.
    Trouble(String),
    Gone(Side, String),
}

#[derive(Debug)]
pub(crate) enum Effect {
    /// Pass the event's frame to the other side, in the bytes that it came in.
    Forward,
    /// As `Forward`, for streamed text: until the next event, the same frame with other text may
    /// skip the gate.
    Stream,
    Send(Side, String),
    Check(Ticket, Box<Evidence>),
    DropCheck(Ticket),
    Wake(Timer, Duration),
    Decided(Decision),
    /// Write this where the agent will find it, before the answer that follows.
    Explain(Explanation),
    /// The same.
    Confine(Confinement),
    Sandbox(Errand),
    AnswerHook(HookId, Value),
    /// The agent is not one that this gate can front. End, with this reason.
    Abort(String),
}
