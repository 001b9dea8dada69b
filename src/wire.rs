//! Newline-delimited JSON-RPC, read without losing a byte.

mod compose;
mod cursor;
mod frame;
mod id;
mod json;
mod lines;
mod one_pass;
mod pieces;
mod plain_string;
mod pointer;
mod shortcut;
mod side;

pub(crate) use compose::{Fault, bare_failure, failure, notification, request, success};
pub(crate) use cursor::Cursor;
pub(crate) use frame::{Body, Frame, Refusal};
pub(crate) use id::Id;
pub(crate) use json::{
    Members, elements, escaped, fold_eq, items, offset, patch, read, read_inner, read_settings,
    splice, text, was_cut,
};
pub(crate) use lines::{Batch, Lines, MAX_FRAME_BYTES, READ_BYTES};
pub(crate) use one_pass::params_of_notification;
pub(crate) use pieces::{Piece, pieces};
pub(crate) use pointer::{Pointer, Slot, object_at, strip};
pub(crate) use shortcut::Shortcut;
pub(crate) use side::{Both, Side};
