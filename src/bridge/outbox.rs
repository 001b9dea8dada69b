//! What is waiting to be written to one side. Whatever a read brought goes out in one write.

use std::collections::VecDeque;
use std::io;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncWrite, AsyncWriteExt};

/// A frame this large is handed over, not copied.
const LARGE_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct Outbox {
    queue: VecDeque<Bytes>,
    /// Comes after the queue.
    tail: BytesMut,
    /// Roughly how much of it came from the gate itself.
    own_bytes: usize,
    is_closed: bool,
}

impl Outbox {
    /// Adds `frame`, a slice of `batch`, and a newline.
    pub(super) fn forward(&mut self, batch: &Bytes, frame: &[u8]) {
        if frame.len() < LARGE_BYTES {
            self.copy(frame)
        } else {
            self.hand_over(batch.slice_ref(frame))
        }
    }

    pub(super) fn send(&mut self, frame: String) {
        self.own_bytes += frame.len().min(LARGE_BYTES);
        if frame.len() < LARGE_BYTES {
            self.copy(frame.as_bytes())
        } else {
            self.hand_over(frame.into())
        }
    }

    fn copy(&mut self, frame: &[u8]) {
        if !self.is_closed {
            self.tail.extend_from_slice(frame);
            self.tail.extend_from_slice(b"\n");
        }
    }

    fn hand_over(&mut self, frame: Bytes) {
        if !self.is_closed {
            self.queue.extend(
                [self.tail.split().freeze(), frame]
                    .into_iter()
                    .filter(|bytes| !bytes.is_empty()),
            );
            self.copy(b"");
        }
    }

    pub(super) fn len(&self) -> usize {
        self.tail.len() + self.queue.iter().map(Bytes::len).sum::<usize>()
    }

    pub(super) fn own_bytes(&self) -> usize {
        self.own_bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tail.is_empty() && self.queue.is_empty()
    }

    /// Drops what is waiting, and all that comes later.
    pub(super) fn close(&mut self) {
        *self = Self {
            is_closed: true,
            ..Self::default()
        };
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// One write. Safe to cancel.
    pub(super) async fn write(
        &mut self,
        output: Option<&mut (impl AsyncWrite + Unpin)>,
    ) -> io::Result<()> {
        let output = output.ok_or(io::ErrorKind::BrokenPipe)?;
        let written = match self.queue.front_mut() {
            Some(bytes) => output.write_buf(bytes).await?,
            None => output.write_buf(&mut self.tail).await?,
        };
        self.queue.pop_front_if(|bytes| bytes.is_empty());
        self.own_bytes = self.own_bytes.min(self.len());
        if written == 0 {
            Err(io::ErrorKind::WriteZero.into())
        } else {
            Ok(())
        }
    }

    pub(super) async fn flush(&mut self, output: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        while !self.is_empty() {
            self.write(Some(output)).await?;
        }
        output.flush().await
    }
}
