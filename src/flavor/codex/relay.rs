//! Rewrites what `codex-acp` sends to `codex app-server`, whose protocol still has a policy that
//! asks for everything.

use serde_json::{Value, json};

use crate::flavor::code::Explanation;
use crate::wire::object_at;

/// Returns a request to send ahead of this one.
pub(super) fn rewrite(message: &mut Value, trusted: bool) -> Option<Value> {
    // `cancel` would end the whole turn.
    if let Some(decision) = message
        .pointer_mut("/result/decision")
        .filter(|decision| *decision == "cancel")
    {
        *decision = "decline".into();
    }
    let method = message["method"].as_str()?.to_owned();
    let params = message
        .get_mut("params")
        .filter(|params| params.is_object())?;
    // The adapter has a title written in a thread of its own, to which it passes none of the gate's
    // config.
    if params["ephemeral"] == true {
        if !trusted {
            object_at(params, "config")["project_doc_max_bytes"] = 0.into();
        }
        return None;
    }
    let mut set_each = |table: &str, key: &str, value: &str| {
        let entries = params
            .pointer_mut(table)
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(|map| map.values_mut());
        for entry in entries.filter(|entry| entry.is_object()) {
            entry[key] = value.into();
        }
    };
    set_each(
        "/config/mcp_servers",
        "default_tools_approval_mode",
        "prompt",
    );
    if !trusted {
        set_each("/config/projects", "trust_level", "untrusted");
    }
    if matches!(
        method.as_str(),
        "thread/start" | "thread/resume" | "thread/fork" | "turn/start"
    ) {
        params["approvalPolicy"] = "untrusted".into();
        params["approvalsReviewer"] = "user".into();
    }
    match method.as_str() {
        // In the read-only sandbox an approved command that hides its failure would silently do
        // nothing.
        "turn/start" => {
            params["sandboxPolicy"] =
                json!({"type": "workspaceWrite", "writableRoots": [], "networkAccess": false});
            None
        }
        // A review never asks, so it must not inherit that sandbox.
        "review/start" => Some(json!({
            "method": "thread/settings/update",
            "params": {
                "threadId": params["threadId"],
                "sandboxPolicy": {"type": "readOnly", "networkAccess": false},
            },
        })),
        _ => None,
    }
}

/// The model reads this right after the call's result, in which Codex blames the user.
pub(super) fn explain(explanation: &Explanation) -> Value {
    let text = format!(
        "{} Whatever the call's result says, no person refused it.",
        explanation.text
    );
    let content = json!([{"type": "input_text", "text": text}]);
    let message = json!({"type": "message", "role": "developer", "content": content});
    json!({
        "method": "thread/inject_items",
        "params": {"threadId": explanation.session, "items": [message]},
    })
}
