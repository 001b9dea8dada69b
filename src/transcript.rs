//! The recording of a run: a header, then each event with the facts it used and the effects it
//! had, one to a line.

mod facts;
mod foreign;
mod format;
mod history;
mod reader;
mod writer;

pub(crate) use facts::{Fact, Recalled};
pub(crate) use foreign::{Exchange, Item, UNKNOWN_FORMAT};
pub(crate) use format::{Entry, Header};
pub(crate) use history::{PastCall, PastWork};
pub(crate) use reader::{Reader, Source};
pub(crate) use writer::Recorder;
