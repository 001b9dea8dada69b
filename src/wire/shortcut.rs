//! Recognises streamed text without parsing it.
//!
//! Consecutive chunks of a message mostly differ in one string. A line that equals the last parsed
//! chunk outside that string, and has a valid string there, parses to the same envelope, session
//! and kind.

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// In valid JSON this can only be the end of a key and the start of its value.
const TEXT_MEMBER: &[u8] = b"\"text\":\"";

const MAX_FRAME_AROUND_TEXT: usize = 1024;

#[derive(Default)]
pub(crate) struct Shortcut {
    /// Empty while nothing is learnt.
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Shortcut {
    /// `line` must be valid JSON.
    pub(crate) fn learn(&mut self, line: &[u8]) {
        self.forget();
        let Some(member) = memchr::memmem::find(line, TEXT_MEMBER) else {
            return;
        };
        let start = member + TEXT_MEMBER.len() - 1;
        let mut values =
            serde_json::Deserializer::from_slice(&line[start..]).into_iter::<IgnoredAny>();
        if matches!(values.next(), Some(Ok(_)))
            && line.len() - values.byte_offset() <= MAX_FRAME_AROUND_TEXT
        {
            self.before.extend_from_slice(&line[..start]);
            self.after
                .extend_from_slice(&line[start + values.byte_offset()..]);
        }
    }

    pub(crate) fn forget(&mut self) {
        self.before.clear();
        self.after.clear();
    }

    pub(crate) fn matches(&self, line: &[u8]) -> bool {
        let text = line
            .strip_prefix(&self.before[..])
            .and_then(|rest| rest.strip_suffix(&self.after[..]));
        !self.before.is_empty()
            && matches!(text, Some(text @ [b'"', .., b'"']) if serde_json::from_slice::<&RawValue>(text).is_ok())
    }
}
