//! Ties a hook to the call that it is about.

use serde_json::{Value, json};

use super::call::ToolCall;
use super::request::Request;

/// What tells a call, for a hook that does not know its id.
pub(crate) enum Likeness {
    IdEnding(String),
    Input(Value),
}

impl Likeness {
    pub(crate) fn of(request: &Request) -> Self {
        match &request.call_ending {
            Some(ending) => Self::IdEnding(ending.clone()),
            None => Self::Input(request.patch.input.clone()),
        }
    }

    pub(crate) fn fits(&self, call: &ToolCall) -> bool {
        match self {
            Self::IdEnding(ending) => call.id.0.ends_with(ending),
            Self::Input(input) => match &call.input {
                Value::Null => *input == json!({}),
                Value::String(text) => input["input"] == *text,
                arguments => input == arguments,
            },
        }
    }
}
