//! Holds what the gate itself says to the protocol's schema, as the SDK derives it.

use std::collections::HashMap;
use std::sync::LazyLock;

use agent_client_protocol::v1::schema as acp;
use jsonschema::Validator;

use super::Value;

macro_rules! validators {
    ($($name:literal: $type:ty),* $(,)?) => {
        HashMap::from([$(($name, LazyLock::new((|| jsonschema::validator_for(schemars::schema_for!($type).as_value()).unwrap()) as fn() -> Validator))),*])
    };
}

static SCHEMAS: LazyLock<HashMap<&str, LazyLock<Validator>>> = LazyLock::new(|| {
    validators! {
        "initialize": acp::InitializeRequest,
        "session/new": acp::NewSessionRequest,
        "session/resume": acp::ResumeSessionRequest,
        "session/prompt": acp::PromptRequest,
        "session/cancel": acp::CancelNotification,
        "session/set_mode": acp::SetSessionModeRequest,
        "session/set_config_option": acp::SetSessionConfigOptionRequest,
        "session/update": acp::SessionNotification,
        "session/request_permission": acp::RequestPermissionRequest,
        "$/cancel_request": acp::CancelRequestNotification,
        "result of initialize": acp::InitializeResponse,
        "result of session/new": acp::NewSessionResponse,
        "result of session/load": acp::LoadSessionResponse,
        "result of session/resume": acp::ResumeSessionResponse,
        "result of session/fork": acp::ForkSessionResponse,
        "result of session/options": acp::SessionOptionsResponse,
        "result of session/prompt": acp::PromptResponse,
        "result of session/set_mode": acp::SetSessionModeResponse,
        "result of session/set_config_option": acp::SetSessionConfigOptionResponse,
        "result of session/request_permission": acp::RequestPermissionResponse,
        "error": acp::Error,
    }
});

/// `sent` holds the requests that `frame` may answer.
pub(super) fn validate(frame: &Value, sent: &[String]) {
    let requests = sent
        .iter()
        .rev()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let asked = || {
        requests
            .filter(|request| request["id"] == frame["id"])
            .find_map(|request| request["method"].as_str().map(str::to_owned))
    };
    let (name, payload) = match frame["method"].as_str() {
        Some(method) => (method.to_owned(), &frame["params"]),
        None if frame["error"].is_object() => ("error".to_owned(), &frame["error"]),
        None => (
            format!("result of {}", asked().unwrap_or_default()),
            &frame["result"],
        ),
    };
    if let Some(Err(error)) = SCHEMAS
        .get(name.as_str())
        .map(|schema| schema.validate(payload))
    {
        panic!("not a valid {name}: {error}\n{frame}");
    }
}

#[test]
#[should_panic = "not a valid session/update"]
fn the_schema_check_rejects_nonsense() {
    validate(
        &serde_json::json!({
            "method": "session/update",
            "params": {"sessionId": "s", "update": {"sessionUpdate": "tool_call"}},
        }),
        &[],
    );
}
