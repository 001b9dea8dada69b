//! What has been read from one side, and has yet to be handled.

use bytes::{Bytes, BytesMut};

use crate::wire::{Batch, Lines};

#[derive(Default)]
pub(super) struct Intake {
    lines: Lines,
    /// Handling has stopped short, so that the other side gets its turn. These lines are next.
    postponed: Option<Bytes>,
    has_ended: bool,
}

impl Intake {
    /// Where the next read appends.
    pub(super) fn space(&mut self) -> &mut BytesMut {
        self.lines.space()
    }

    pub(super) fn end(&mut self) {
        self.lines.finish();
        self.has_ended = true;
    }

    pub(super) fn next(&mut self) -> Option<Batch> {
        self.postponed
            .take()
            .map(Batch::Lines)
            .or_else(|| self.lines.next())
    }

    pub(super) fn postpone(&mut self, lines: Bytes) {
        self.postponed = Some(lines);
    }

    pub(super) fn is_postponed(&self) -> bool {
        self.postponed.is_some()
    }

    /// Whether there may be more to handle.
    pub(super) fn is_open(&self) -> bool {
        !self.has_ended || self.is_postponed()
    }
}
