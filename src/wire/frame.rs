//! The envelope of one frame, borrowed from its line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Id, MAX_FRAME_BYTES, Members, patch, read, splice};

const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

#[derive(Clone, Debug)]
pub(crate) struct Frame<'a> {
    pub(crate) text: &'a str,
    pub(crate) id: Option<Id>,
    pub(crate) body: Body<'a>,
    /// The params, the result or the error: a slice of `text`, or empty.
    pub(crate) payload: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Body<'a> {
    Call(Cow<'a, str>),
    Result,
    Error,
}

/// A frame that is not passed on, and what is known of it, so that nobody is left waiting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) why: String,
    pub(crate) id: Option<Id>,
    pub(crate) is_call: bool,
    /// Its end was never read, so it may have been the answer to any request.
    pub(crate) oversized: bool,
}

impl<'a> Frame<'a> {
    /// `None` if `text` is not meant as JSON-RPC at all.
    pub(crate) fn parse(text: &'a str) -> Option<Result<Self, Refusal>> {
        let members = Members::parse(text).filter(|members| members.mentions("jsonrpc"))?;
        let id = members.only("id").and_then(Id::parse);
        Some(match Self::classify(text, &members, id.is_some()) {
            Ok((body, payload)) => Ok(Self {
                text,
                id,
                body,
                payload,
            }),
            Err(why) => {
                let id = members
                    .0
                    .iter()
                    .rfind(|(key, _)| key == "id")
                    .and_then(|(_, id)| Id::parse(id));
                Err(Refusal {
                    why: why.to_owned(),
                    id,
                    is_call: members.mentions("method"),
                    oversized: false,
                })
            }
        })
    }

    fn classify(
        text: &str,
        members: &Members<'a>,
        has_id: bool,
    ) -> Result<(Body<'a>, &'a str), &'static str> {
        if ENVELOPE_KEYS
            .iter()
            .any(|key| members.only(key).is_none() && members.mentions(key))
        {
            return Err("it repeats or misspells a key of its envelope");
        }
        // A peer that uses Node's `readline` ends a line there, and would read what follows as a
        // frame of its own.
        if memchr::memchr(b'\r', text.trim_end().as_bytes()).is_some() {
            return Err("it holds a carriage return");
        }
        if !has_id && members.mentions("id") {
            return Err("its id is neither a string nor a number");
        }
        let error = members.only("error").filter(|error| *error != "null");
        let result = members
            .only("result")
            .filter(|result| error.is_none() || *result != "null");
        match (members.only("method"), result, error) {
            (Some(method), None, None) => {
                let borrowed = serde_json::from_str(method).map(Cow::Borrowed);
                let method = borrowed.or_else(|_| serde_json::from_str(method).map(Cow::Owned));
                Ok((
                    Body::Call(method.or(Err("its method is not a string"))?),
                    members.only("params").unwrap_or(""),
                ))
            }
            (None, Some(result), None) if has_id => Ok((Body::Result, result)),
            (None, None, Some(error)) if has_id => Ok((Body::Error, error)),
            _ => Err("it is not exactly one of a call, a result and an error"),
        }
    }

    pub(crate) fn method(&self) -> Option<&str> {
        match &self.body {
            Body::Call(method) => Some(method),
            Body::Result | Body::Error => None,
        }
    }

    pub(crate) fn read(&self) -> Result<Value, Refusal> {
        if self.payload.is_empty() {
            return Ok(Value::Null);
        }
        read(self.payload).map_err(|error| self.refusal(error))
    }

    pub(crate) fn refusal(&self, why: impl ToString) -> Refusal {
        Refusal {
            why: why.to_string(),
            id: self.id.clone(),
            is_call: self.method().is_some(),
            oversized: false,
        }
    }

    /// This frame with another payload. Borrowed if nothing changes.
    pub(crate) fn with(&self, payload: &Value) -> Cow<'a, str> {
        if self.payload.is_empty() {
            return self.text.into();
        }
        match patch(self.payload, payload) {
            Cow::Borrowed(_) => self.text.into(),
            Cow::Owned(patched) => splice(self.text, self.payload, &patched).into(),
        }
    }

    /// The frame `text` under another id.
    pub(crate) fn renamed(text: &str, id: &Id) -> String {
        match Members::parse(text).and_then(|members| members.only("id")) {
            Some(old) => splice(text, old, &id.to_string()),
            None => text.to_owned(),
        }
    }
}

impl Refusal {
    /// For a line past the limit, of which only the start is known.
    pub(crate) fn oversized(head: &[u8]) -> Self {
        Self {
            oversized: true,
            ..Self::of_broken(
                head,
                format!("it is longer than {} MiB", MAX_FRAME_BYTES >> 20),
            )
        }
    }

    /// For text that cannot be parsed: takes what it can from the members ahead of the first nested
    /// value.
    pub(crate) fn of_broken(text: &[u8], why: String) -> Self {
        static ID: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)"id"\s*:\s*(-?\d+|"[^"\\]*")\s*,"#)
                .expect("the pattern is a constant")
        });
        let flat = text.split(|byte| *byte == b'{').nth(1).unwrap_or_default();
        let id = ID
            .captures(flat)
            .and_then(|found| Id::parse(str::from_utf8(&found[1]).ok()?));
        let has = |key: &str| memchr::memmem::find(flat, key.as_bytes()).is_some();
        Self {
            why,
            id,
            is_call: !has("\"result\"") && !has("\"error\""),
            oversized: false,
        }
    }
}
