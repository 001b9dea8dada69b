//! Grok's tools, as actions.

use serde_json::{Value, json};

use crate::flavor::ToolCall;
use crate::policy::Action;

/// A hook call as an update. It may come before any other word of the tool call, so it must be fit to show.
pub(super) fn hooked_call(hook: &Value) -> Value {
    let mut call = json!({"toolCallId": hook["toolUseId"], "name": hook["toolName"]});
    let input = &hook["toolInput"];
    if hook["toolInputTruncated"] == true {
        call["_meta"] = json!({"truncated": true});
        return call;
    }
    call["rawInput"] = input.clone();
    let new_text = input["content"].as_str().or(input["new_string"].as_str());
    if let Some((path, new_text)) = input["file_path"].as_str().zip(new_text) {
        call["content"] = json!([{"type": "diff", "path": path, "oldText": input["old_string"], "newText": new_text}]);
    }
    call
}

pub(super) fn read(call: &ToolCall) -> Action {
    let name = Some(call.name.as_str())
        .filter(|name| !name.is_empty())
        .or(call.meta["x.ai/tool"]["name"].as_str());
    let at = |key: &str| {
        call.text(key)
            .map(|path| call.path(path))
            .into_iter()
            .collect()
    };
    match name.unwrap_or_default() {
        "run_terminal_command" | "monitor" => call.command(""),
        "read_file" => Action::Read(at("target_file")),
        "list_dir" => Action::Read(at("target_directory")),
        "grep" => Action::Read(vec![call.path(call.text("path").unwrap_or("."))]),
        "write" | "search_replace" => Action::Edit(at("file_path")),
        "web_fetch" => call.fetch(),
        "web_search" => Action::WebSearch,
        "use_tool" => Action::mcp(format!(
            "mcp__{}",
            call.text("tool_name").unwrap_or_default()
        )),
        "spawn_subagent" if call.text("isolation") == Some("worktree") => Action::Tool {
            name: "Agent".into(),
            changes_files: true,
        },
        "spawn_subagent" => Action::Delegate { reaches_gate: true },
        "enter_plan_mode" => Action::EnterPlan,
        // The last two only lead to a dialog, which is what asks.
        name @ ("todo_write"
        | "search_tool"
        | "scheduler_list"
        | "scheduler_delete"
        | "get_command_or_subagent_output"
        | "kill_command_or_subagent"
        | "exit_plan_mode"
        | "ask_user_question") => Action::Bookkeeping(name.into()),
        name if name.contains("__") => Action::mcp(format!("mcp__{name}")),
        "" => call.action(),
        name => Action::tool(name),
    }
}
