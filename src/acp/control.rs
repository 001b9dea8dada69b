//! Cancelling a turn or a request.

use serde_json::{Value, json};

use super::Method;
use crate::message::SessionId;
use crate::wire::Id;

pub(crate) fn cancel_turn(session: &SessionId) -> String {
    Method::Cancel.notification(&json!({"sessionId": session}))
}

pub(crate) fn cancel_request(id: &Id) -> String {
    Method::CancelRequest.notification(&json!({"requestId": id.to_value()}))
}

/// The request that a [`Method::CancelRequest`] is about.
pub(crate) fn cancelled_request(params: &Value) -> Option<Id> {
    Id::parse(&params["requestId"].to_string())
}

pub(crate) fn set_cancelled_request(params: &mut Value, id: &Id) {
    params["requestId"] = id.to_value();
}
