//! What replay and `play` need to know of a recorded frame, which they hold as a tree.

use serde_json::{Value, json};

use super::Method;
use crate::core::PromptKind;
use crate::text::code;
use crate::wire::items;

/// The options, if the frame is a permission request.
pub(crate) fn offered_options(frame: &Value) -> Option<Value> {
    let is_request = Method::of(frame) == Some(Method::RequestPermission);
    is_request.then(|| frame["params"]["options"].clone())
}

/// Whether an answer says no to a request with these `options`, in any way that agents are told.
pub(super) fn is_refusal(answer: &Value, options: &Value) -> bool {
    let outcome = &answer["result"]["outcome"];
    let allows = |option: &Value| {
        option["optionId"] == outcome["optionId"]
            && option["kind"]
                .as_str()
                .is_some_and(|kind| kind.starts_with("allow"))
    };
    answer["error"].is_object()
        || (outcome["outcome"] == "selected" && !items(options).iter().any(allows))
}

/// Whether it is the prompt with which the gate resumes a turn that ended over a denial.
pub(crate) fn is_resumption(frame: &Value) -> bool {
    Method::of(frame) == Some(Method::Prompt(PromptKind::Turn))
        && frame["params"]["prompt"] == json!([])
        && frame["params"]["_meta"].is_object()
}

/// The `_meta`, if the frame is an `initialize`.
pub(crate) fn initialize_meta(frame: &Value) -> Option<&Value> {
    (Method::of(frame) == Some(Method::Initialize)).then(|| &frame["params"]["_meta"])
}

pub(crate) fn cwd(frame: &Value) -> Option<&str> {
    frame["params"]["cwd"].as_str()
}

/// As much of a frame to the agent as decides how the agent goes on. For the answer to a
/// permission request, `options` are those that it offered.
pub(crate) fn essence(frame: &Value, options: &Value) -> String {
    if let Some(meta) = initialize_meta(frame) {
        return format!("`initialize` with `_meta` {meta}");
    }
    match frame["method"].as_str() {
        Some(_) if is_resumption(frame) => "a turn that is taken up again".to_owned(),
        Some(method) => code(method),
        None if options.is_array() && is_refusal(frame, options) => "a refusal".to_owned(),
        None if frame["error"].is_object() => "an error".to_owned(),
        // `decision` is the answer to Grok's hook.
        None => match ["outcome", "decision"]
            .iter()
            .find_map(|key| frame["result"].get(key))
        {
            Some(answer) => format!("the answer {answer}"),
            None => "the answer \"ok\"".to_owned(),
        },
    }
}
