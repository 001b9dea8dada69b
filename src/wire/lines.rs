//! Cuts a byte stream into lines, in bounded memory.

use bytes::{Bytes, BytesMut};

pub(crate) const MAX_FRAME_BYTES: usize = 128 << 20;

/// The size of a pipe's buffer.
pub(crate) const READ_BYTES: usize = 64 << 10;

/// How many times the limit a line may run on before its sender counts as lost.
const ENDLESS_FACTOR: usize = 4;

#[derive(Debug, PartialEq)]
pub(crate) enum Batch {
    /// Whole lines, each with its newline.
    Lines(Bytes),
    /// The start of a line past the limit. The rest of it is skipped.
    Oversized(Bytes),
    Endless,
}

pub(crate) struct Lines {
    buffer: BytesMut,
    /// This much of the buffer is known to hold no newline.
    searched: usize,
    /// Bytes dropped so far of an oversized line.
    skipped: Option<usize>,
    limit: usize,
}

impl Default for Lines {
    fn default() -> Self {
        Self::with_limit(MAX_FRAME_BYTES)
    }
}

impl Lines {
    pub(crate) fn with_limit(limit: usize) -> Self {
        Self {
            buffer: BytesMut::new(),
            searched: 0,
            skipped: None,
            limit,
        }
    }

    /// Where the next read appends.
    pub(crate) fn space(&mut self) -> &mut BytesMut {
        self.buffer.reserve(READ_BYTES);
        &mut self.buffer
    }

    /// At the end of input, a last line needs no newline.
    pub(crate) fn finish(&mut self) {
        if !self.buffer.is_empty() {
            self.buffer.extend_from_slice(b"\n");
        }
    }

    pub(crate) fn next(&mut self) -> Option<Batch> {
        let newline =
            memchr::memchr(b'\n', &self.buffer[self.searched..]).map(|at| self.searched + at);
        let length = newline.unwrap_or(self.buffer.len());
        if let Some(skipped) = self.skipped {
            self.take(newline.map_or(length, |at| at + 1));
            self.skipped = newline.is_none().then_some(skipped + length);
            return match self.skipped {
                Some(total) => {
                    (length > 0 && total / ENDLESS_FACTOR > self.limit).then_some(Batch::Endless)
                }
                None => self.next(),
            };
        }
        if length > self.limit {
            self.skipped = Some(length);
            return Some(Batch::Oversized(Bytes::copy_from_slice(
                &self.take(length)[..length.min(1024)],
            )));
        }
        let Some(first) = newline else {
            self.searched = length;
            return None;
        };
        // No later line of this batch can be past the limit unseen.
        let window = &self.buffer[first..self.buffer.len().min(first + self.limit + 1)];
        let last = first + memchr::memrchr(b'\n', window).unwrap_or(0);
        Some(Batch::Lines(self.take(last + 1)))
    }

    fn take(&mut self, length: usize) -> Bytes {
        self.searched = 0;
        let taken = self.buffer.split_to(length).freeze();
        // The rest moves out, so that a large frame's memory goes back as soon as it is written.
        if length > 4 * READ_BYTES {
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        taken
    }
}
