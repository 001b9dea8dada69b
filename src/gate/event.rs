//! What goes into the gate, and what comes out.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::acp::update::{Update, UpdateKind};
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
    /// A frame of the agent's that was read as an update at once.
    Update(Update<'a>),
    Refused(Side, Refusal),
    Opinion(Ticket, Opinion),
    Timer(Timer),
    Shell(ShellReport),
    Hook(HookMessage),
    /// Something went wrong around the gate that the person should hear of.
    Trouble(String),
    Gone(Side, String),
}

impl<'a> Event<'a> {
    pub(crate) fn update_in(from: Side, line: &'a str) -> Option<Self> {
        (from == Side::Agent).then(|| Update::in_line(line).map(Self::Update))?
    }

    /// Who sent it and its text, if it is a frame.
    pub(crate) fn frame(&self) -> Option<(Side, &'a str)> {
        match self {
            Self::Frame(from, frame) => Some((*from, frame.text)),
            Self::Update(update) => Some((Side::Agent, update.text)),
            _ => None,
        }
    }

    /// Whether it is streamed text, which takes no time to handle.
    pub(crate) fn is_chunk(&self) -> bool {
        matches!(self, Self::Update(update) if update.kind == UpdateKind::Chunk)
    }
}

#[derive(Debug)]
pub(crate) enum Effect {
    /// Pass the event's frame to the other side, in the bytes that it came in.
    Forward,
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
