//! Reads a recording line by line, so that its length does not matter.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::format::{Entry, Header, VERSION};
use crate::wire::MAX_FRAME_BYTES;

/// A frame, and room for what surrounds it.
const MAX_LINE_BYTES: u64 = MAX_FRAME_BYTES as u64 + (1 << 20);

/// The lines of a recording in any format.
pub(crate) struct Source {
    pub(crate) name: String,
    input: Box<dyn BufRead>,
    text: String,
    /// The number of the line in `text`.
    pub(crate) line: usize,
    is_peeked: bool,
    /// The last line, if a crash cut it off.
    pub(crate) cut_off: Option<usize>,
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        let file =
            std::fs::File::open(path).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(Self::new(path.display().to_string(), file))
    }

    pub(crate) fn new(name: String, bytes: impl Read + 'static) -> Self {
        Self {
            name,
            input: Box::new(BufReader::new(crate::disk::decoded(bytes))),
            text: String::new(),
            line: 0,
            is_peeked: false,
            cut_off: None,
        }
    }

    pub(crate) fn problem(&self, why: &str) -> String {
        format!("{}:{}: {why}", self.name, self.line)
    }

    /// Moves to the next line that is not blank.
    fn advance(&mut self) -> Result<bool, String> {
        while !std::mem::take(&mut self.is_peeked) {
            self.text.clear();
            self.line += 1;
            match self
                .input
                .by_ref()
                .take(MAX_LINE_BYTES)
                .read_line(&mut self.text)
            {
                Ok(0) => return Ok(false),
                Ok(length) if length as u64 == MAX_LINE_BYTES => {
                    return Err(self.problem("the line is longer than 128 MiB"));
                }
                Ok(_) if self.text.trim().is_empty() => {}
                Ok(_) => break,
                Err(error) => return Err(self.problem(&error.to_string())),
            }
        }
        Ok(true)
    }

    /// The next line, without taking it.
    pub(super) fn peek(&mut self) -> Result<&str, String> {
        self.is_peeked = self.advance()?;
        Ok(&self.text)
    }

    pub(super) fn next_text(&mut self) -> Result<Option<&str>, String> {
        Ok(self.advance()?.then_some(&self.text))
    }

    pub(super) fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        if !self.advance()? {
            return Ok(None);
        }
        match serde_json::from_str(&self.text) {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is_eof() && !self.text.ends_with('\n') => {
                self.cut_off = Some(self.line);
                Ok(None)
            }
            Err(error) => {
                let message = error.to_string();
                let cause = message
                    .rsplit_once(" at line ")
                    .map_or(message.as_str(), |(cause, _)| cause);
                Err(self.problem(&format!(
                    "malformed line: {cause}, at column {}",
                    error.column()
                )))
            }
        }
    }

    /// All that is left, as one JSON document.
    pub(super) fn document<T: DeserializeOwned>(&mut self) -> serde_json::Result<T> {
        serde_json::from_reader(self.text.as_bytes().chain(&mut self.input))
    }
}

/// One of the gate's own transcripts.
pub(crate) struct Reader {
    pub(crate) header: Header,
    pub(crate) source: Source,
}

impl Reader {
    pub(crate) fn new(mut source: Source) -> Result<Self, String> {
        if !source.peek()?.contains("\"acp_gate_transcript\"") {
            return Err(source.problem(
                "this is not a transcript of `--record`; `replay \
                --what-if` also reads other tools' recordings",
            ));
        }
        let header: Value = source
            .next()?
            .ok_or_else(|| source.problem("the header is cut off"))?;
        if header["acp_gate_transcript"]
            .as_u64()
            .is_none_or(|version| version > VERSION.into())
        {
            return Err(source.problem(&format!(
                "the transcript has version {}; upgrade acp-gate",
                header["acp_gate_transcript"]
            )));
        }
        let header = serde_json::from_value(header)
            .map_err(|error| source.problem(&format!("malformed header: {error}")))?;
        Ok(Self { header, source })
    }

    pub(crate) fn next(&mut self) -> Result<Option<Entry>, String> {
        self.source.next()
    }
}
