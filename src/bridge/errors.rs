//! What the agent prints beside its frames.

use std::cell::RefCell;
use std::rc::Rc;

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::platform::stderr;
use crate::{redact, text};

/// How much of its end is kept for when something fails.
const LAST_BYTES: usize = 2048;

/// Clones share what was heard.
#[derive(Clone)]
pub(crate) struct Chatter {
    is_passed_on: bool,
    last: Rc<RefCell<String>>,
}

impl Chatter {
    pub(crate) fn new(is_passed_on: bool) -> Self {
        Self {
            is_passed_on,
            last: Rc::default(),
        }
    }

    pub(super) fn hear(&self, text: &str) {
        if self.is_passed_on && !text.is_empty() {
            stderr::write(text);
        }
        let mut last = self.last.borrow_mut();
        last.push_str(text);
        let excess = last.floor_char_boundary(last.len().saturating_sub(LAST_BYTES));
        // Half a secret would not be known for one.
        let word = last[excess..]
            .find(char::is_whitespace)
            .filter(|_| excess > 0);
        last.drain(..excess + word.unwrap_or(0));
    }

    /// Its end, safe to show. `None` if the agent has said nothing.
    pub(super) fn last_words(&self) -> Option<String> {
        let last = self.last.borrow();
        let words = Some(last.trim()).filter(|words| !words.is_empty())?;
        Some(text::printable(&redact::text(words)).into_owned())
    }

    /// The same, unless it has been shown already.
    pub(crate) fn withheld(&self) -> Option<String> {
        self.last_words().filter(|_| !self.is_passed_on)
    }
}

/// The agent's standard error.
pub(super) struct Errors {
    pipe: Option<Box<dyn AsyncRead + Unpin>>,
    /// Zed stops reading at the first byte that is not UTF-8.
    decoder: encoding_rs::Decoder,
    pub(super) chatter: Chatter,
}

impl Errors {
    pub(super) fn new(pipe: impl AsyncRead + Unpin + 'static, chatter: Chatter) -> Self {
        Self {
            pipe: Some(Box::new(pipe)),
            decoder: encoding_rs::UTF_8.new_decoder_without_bom_handling(),
            chatter,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    /// Passes on one read. Safe to cancel.
    pub(super) async fn pass_on(&mut self) {
        let Some(pipe) = &mut self.pipe else {
            return;
        };
        let mut bytes = [0; 2048];
        let length = pipe.read(&mut bytes).await.unwrap_or(0);
        let room = self.decoder.max_utf8_buffer_length(length);
        let mut text = String::with_capacity(room.unwrap_or_default());
        let _ = self
            .decoder
            .decode_to_string(&bytes[..length], &mut text, length == 0);
        self.chatter.hear(&text);
        self.pipe.take_if(|_| length == 0);
    }
}
