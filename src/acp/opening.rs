//! `session/new`, `load`, `resume` and `fork`.

use serde_json::{Value, json};

use super::method::{META, Method, Outgoing};
use super::options::{AgentOptions, PICKER, is_dial};
use crate::core::{OpenKind, OpenRequest, Opened};
use crate::flavor::Manifest;
use crate::message::SessionId;
use crate::wire::{items, object_at};

pub(crate) fn read(kind: OpenKind, params: &Value) -> OpenRequest {
    let folders = items(&params["additionalDirectories"])
        .iter()
        .filter_map(Value::as_str);
    let picker = items(&params["configOptions"])
        .iter()
        .rfind(|option| option["configId"] == PICKER);
    OpenRequest {
        kind,
        source: if kind == OpenKind::New {
            None
        } else {
            named(params)
        },
        cwd: params["cwd"].as_str().unwrap_or_default().into(),
        more_folders: folders.map(Into::into).collect(),
        picked: picker.map(|option| option["value"].as_str().map(str::to_owned)),
    }
}

/// Makes the editor's params those for the agent.
pub(crate) fn edit(params: &mut Value, manifest: &Manifest, is_trusted: bool, shim: Option<&str>) {
    if let Some(Value::Array(options)) = params.get_mut("configOptions") {
        options.retain(|option| {
            let id = option["configId"].as_str().unwrap_or_default();
            id != PICKER && !is_dial(id, manifest)
        });
    }
    manifest.open.params.apply(params, is_trusted);
    if let Some((shell, shim)) = manifest.shell.as_ref().zip(shim) {
        shell.edit_opening(params, shim);
    }
}

/// The session that params or a result name.
pub(crate) fn named(value: &Value) -> Option<SessionId> {
    Some(SessionId(value["sessionId"].as_str()?.into()))
}

/// Makes the agent's result the one for the editor.
pub(crate) fn edit_result(result: &mut Value, opened: &Opened, options: &AgentOptions) {
    object_at(result, "_meta")[META] = json!({
        "project_trusted": opened.is_trusted,
        "subagent_ask_reviewer": opened.subagent_review,
    });
    options.add_picker(result, &opened.picker);
}

/// Resumes a session that was opened with `params`, with `flag` set in its `_meta`.
pub(crate) fn reopen(session: &SessionId, params: &Value, flag: &str) -> Outgoing {
    let mut resume = json!({"sessionId": session});
    // Grok drops the MCP servers that a resume does not repeat.
    for key in ["cwd", "mcpServers", "additionalDirectories", "_meta"] {
        if !params[key].is_null() {
            resume[key] = params[key].clone();
        }
    }
    object_at(&mut resume, "_meta")[flag] = true.into();
    Method::Open(OpenKind::Resume).with(resume)
}
