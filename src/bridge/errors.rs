//! The agent's standard error.

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::platform::stderr;

/// How much of its end is quoted when the agent dies.
const LAST_BYTES: usize = 2048;

pub(super) struct Errors {
    pipe: Option<Box<dyn AsyncRead + Unpin>>,
    /// Zed stops reading at the first byte that is not UTF-8.
    decoder: encoding_rs::Decoder,
    is_quiet: bool,
    last: String,
}

impl Errors {
    pub(super) fn new(pipe: impl AsyncRead + Unpin + 'static, is_quiet: bool) -> Self {
        Self {
            pipe: Some(Box::new(pipe)),
            decoder: encoding_rs::UTF_8.new_decoder_without_bom_handling(),
            is_quiet,
            last: String::new(),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    pub(super) fn last_words(&self) -> &str {
        self.last.trim()
    }

    /// Passes on one read. Safe to cancel.
    pub(super) async fn pass_on(&mut self) {
        let Self {
            pipe: Some(pipe),
            decoder,
            last,
            ..
        } = self
        else {
            return;
        };
        let mut bytes = [0; 2048];
        let length = pipe.read(&mut bytes).await.unwrap_or(0);
        let mut text =
            String::with_capacity(decoder.max_utf8_buffer_length(length).unwrap_or_default());
        let _ = decoder.decode_to_string(&bytes[..length], &mut text, length == 0);
        if !self.is_quiet && !text.is_empty() {
            stderr::write(&text);
        }
        last.push_str(&text);
        last.drain(..last.floor_char_boundary(last.len().saturating_sub(LAST_BYTES)));
        self.pipe.take_if(|_| length == 0);
    }
}
