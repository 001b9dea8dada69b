//! Spells the frames that the gate itself sends.

use jsonrpsee::types::{self, ErrorCode, ErrorObject, Notification, Request};
use serde::Serialize;
use serde_json::json;

use super::{Frame, Id};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Unreadable,
    NoSuchMethod,
    Refused,
    Broken,
    Cancelled,
}

impl Fault {
    fn code(self) -> i32 {
        match self {
            Self::Unreadable => ErrorCode::InvalidRequest.code(),
            Self::NoSuchMethod => ErrorCode::MethodNotFound.code(),
            Self::Refused => ErrorCode::InvalidParams.code(),
            Self::Broken => ErrorCode::InternalError.code(),
            Self::Cancelled => agent_client_protocol::ErrorCode::REQUEST_CANCELLED.into(),
        }
    }
}

pub(crate) fn request(id: &Id, method: &str, params: &impl Serialize) -> String {
    let params = serde_json::value::to_raw_value(params).ok();
    Frame::renamed(
        &spell(&Request::owned(
            method.to_owned(),
            params,
            types::Id::Number(0),
        )),
        id,
    )
}

pub(crate) fn notification(method: &str, params: &impl Serialize) -> String {
    spell(&Notification::new(method.into(), params))
}

// Answers are put together here because jsonrpsee's `Id` cannot hold every id that ACP allows.
pub(crate) fn success(id: &Id, result: &impl Serialize) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#,
        spell(result)
    )
}

pub(crate) fn failure(id: Option<&Id>, fault: Fault, message: &str) -> String {
    let message = format!("acp-gate: {message}");
    // avante shows only the message, and Toad only the details.
    let error = ErrorObject::owned(fault.code(), &message, Some(json!({ "details": message })));
    let id = id.map_or_else(|| "null".to_owned(), Id::to_string);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, spell(&error))
}

/// An error whose message goes to a model as it stands.
pub(crate) fn bare_failure(id: &Id, message: &str) -> String {
    let error = ErrorObject::owned(Fault::Broken.code(), message, None::<()>);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, spell(&error))
}

fn spell(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("protocol types have string keys")
}
