//! `permission` in `opencode.json`: for each tool one word, or a table of patterns and words. The
//! last entry that matches decides.

use serde_json::{Value, json};

use super::own_rule::{EVERY_TOOL, OwnRule, entries, list_named, split_call, whole_tool};
use crate::policy::List;

pub(super) fn config(config: &Value, persona: &str) -> Vec<OwnRule> {
    let (mut outside, mut rules) = (Vec::new(), Vec::new());
    for permission in [
        &config["permission"],
        &config["agent"][persona]["permission"],
    ] {
        let as_table = json!({"*": permission});
        let table = if permission.is_string() {
            &as_table
        } else {
            permission
        };
        for (key, setting) in entries(table) {
            for tool in tools(key) {
                let kind = if key == "external_directory" {
                    &mut outside
                } else {
                    &mut rules
                };
                add(key, &tool, setting, kind);
            }
        }
    }
    // Those for outside rank lowest, below an exception for the whole workspace.
    outside.push(OwnRule::new(List::Exception, "Read(./**)"));
    let ranked = outside.into_iter().chain(rules).zip(0..);
    ranked.map(|(rule, rank)| rule.ranked(rank)).collect()
}

fn tools(key: &str) -> Vec<String> {
    let tool = match key {
        "*" => return EVERY_TOOL.map(str::to_owned).to_vec(),
        "bash" => "Bash",
        "edit" => "Edit",
        "read" | "external_directory" => "Read",
        "grep" => "Grep",
        "glob" => "Glob",
        "webfetch" => "WebFetch",
        "websearch" => "WebSearch",
        "skill" => "Skill",
        "doom_loop" | "plan_enter" | "plan_exit" => return Vec::new(),
        _ if key.contains(['_', '*']) => {
            return vec![format!("mcp__{}", key.replacen('_', "__", 1))];
        }
        _ => return Vec::new(),
    };
    vec![tool.to_owned()]
}

fn add(key: &str, tool: &str, setting: &Value, rules: &mut Vec<OwnRule>) {
    let whole = list_named(setting).map(|list| ("*", list));
    let patterns =
        entries(setting).filter_map(|(pattern, word)| Some((&**pattern, list_named(word)?)));
    for (pattern, list) in whole.into_iter().chain(patterns) {
        match (pattern, list) {
            // Where the workspace ends is the gate's to say.
            ("*", _) if key == "external_directory" => {}
            // This is how opencode is made to ask at all, which is the job of the gate's mode. It still
            // overrules what was allowed above it.
            ("*", List::Ask) if key == "*" || whole.is_none() => {
                for earlier in rules
                    .iter_mut()
                    .filter(|rule| rule.list == List::Allow && split_call(&rule.text).0 == tool)
                {
                    earlier.list = List::Exception;
                }
            }
            ("*", List::Allow) if tool == "mcp__*" => {}
            ("*", _) => {
                rules.push(whole_tool(list, tool));
                // opencode does not check it.
                if tool == "Bash" && list.tightens() {
                    rules.push(OwnRule::new(List::Exception, "Bash(cd *)"));
                }
            }
            _ if matches!(tool, "Read" | "Edit") => {
                rules.push(OwnRule::new(list, format!("{tool}({})", path(pattern))));
            }
            _ if matches!(tool, "Bash" | "Skill") => {
                rules.push(OwnRule::new(list, format!("{tool}({pattern})")));
            }
            _ => rules.push(OwnRule::new(list, tool).only_if(pattern)),
        }
    }
}

/// A pattern whose `*` goes through folders, in the gate's notation.
pub(super) fn path(pattern: &str) -> String {
    let anchored = match pattern.strip_prefix("$HOME") {
        Some(rest) => format!("~{rest}"),
        None if pattern.starts_with('/') => format!("/{pattern}"),
        None => pattern.to_owned(),
    };
    match anchored.strip_prefix("*/") {
        _ if anchored.contains("**") => anchored,
        Some(rest) => format!("**/{}", rest.replace("/*", "/**/*")),
        None => anchored.replace("/*", "/**/*"),
    }
}
