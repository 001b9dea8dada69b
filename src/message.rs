//! What editor and agent say to each other, in the gate's own types and in no protocol's spelling.

mod answer;
mod call;
mod editor;
mod id;
mod likeness;
mod request;

pub(crate) use answer::{Answer, No, Yes};
pub(crate) use call::{
    CallPatch, CallUpdate, Content, Diff, Matter, Status, ToolCall, ToolKind, ToolName,
    UNREADABLE_PATH,
};
pub(crate) use editor::Editor;
pub(crate) use id::{ById, CallId, SessionId, Ticket};
pub(crate) use likeness::Likeness;
pub(crate) use request::{AgentOption, AgentQuestion, Channel, Level, OptionKind, Request};

/// More open requests than this are refused, so that no peer can make the gate grow without bound.
pub(crate) const MAX_OPEN: usize = 4096;
