//! Newline-delimited JSON-RPC, read without losing a byte.

mod compose;
mod frame;
mod id;
mod json;
mod lines;
mod pieces;
mod shortcut;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use compose::{Fault, bare_failure, failure, notification, request, success};
pub(crate) use frame::{Body, Frame, Refusal};
pub(crate) use id::Id;
pub(crate) use json::{Members, items, patch, read, was_cut};
pub(crate) use lines::{Batch, Lines, MAX_FRAME_BYTES, READ_BYTES};
pub(crate) use pieces::{Piece, pieces};
pub(crate) use shortcut::Shortcut;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Side {
    Editor,
    Agent,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Editor => Self::Agent,
            Self::Agent => Self::Editor,
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Editor => "editor",
            Self::Agent => "agent",
        })
    }
}

/// One value for each side.
#[derive(Default)]
pub(crate) struct Both<T> {
    pub(crate) editor: T,
    pub(crate) agent: T,
}

impl<T> Both<T> {
    pub(crate) fn of(&mut self, side: Side) -> &mut T {
        match side {
            Side::Editor => &mut self.editor,
            Side::Agent => &mut self.agent,
        }
    }
}
