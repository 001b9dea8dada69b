//! Qwen's `settings.json`: Claude's lists with names of its own, and Gemini's older keys.

use serde_json::Value;

use super::own_rule::{OwnRule, lists, split_call, texts, whole_tool};
use crate::policy::List;

pub(super) fn settings(settings: &Value) -> Vec<OwnRule> {
    let mut rules = lists(&settings["permissions"]);
    for (list, key) in [(List::Deny, "exclude"), (List::Allow, "allowed")] {
        let tools = texts(&settings["tools"][key]).into_iter();
        rules.extend(tools.map(|tool| OwnRule::new(list, tool)));
    }
    rules.iter().map(in_usual_words).collect()
}

fn in_usual_words(rule: &OwnRule) -> OwnRule {
    let (name, argument) = split_call(&rule.text);
    let tool = match name {
        "Shell" | "ShellTool" | "run_shell_command" => "Bash",
        "EditTool" | "edit" | "replace" | "WriteFile" | "WriteFileTool" | "write_file" => "Edit",
        "ReadFile" | "ReadFileTool" | "read_file" => "Read",
        "GrepTool" | "SearchFiles" | "grep_search" | "search_file_content" => "Grep",
        "GlobTool" | "FindFiles" | "glob" => "Glob",
        "ListFiles" | "list_directory" if argument.is_some() => "Read",
        "ListFiles" => "list_directory",
        "WebFetchTool" | "web_fetch" => "WebFetch",
        "web_search" => "WebSearch",
        other => other,
    };
    let is_one_edit_tool = name.to_lowercase().starts_with("write");
    let text = match (tool, argument) {
        (_, None) => return whole_tool(rule.list, tool).narrower_if(is_one_edit_tool),
        // With no wildcard it is a prefix.
        ("Bash", Some(command)) if !command.contains('*') => format!("Bash({command} *)"),
        ("WebFetch", Some(host)) if !host.contains(':') => format!("WebFetch(domain:{host})"),
        (_, Some(argument)) => format!("{tool}({argument})"),
    };
    OwnRule::new(rule.list, text).narrower_if(is_one_edit_tool)
}
