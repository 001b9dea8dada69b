//! `[permission]` in Grok's `config.toml`.

use serde_json::Value;

use super::own_rule::{EVERY_TOOL, OwnRule, list_named, lists, split_call};
use crate::wire::items;

pub(super) fn config(config: &Value) -> Vec<OwnRule> {
    let mut rules = lists(&config["permission"]);
    for table in items(&config["permission"]["rules"]) {
        let Some(list) = list_named(&table["action"]) else {
            continue;
        };
        let tools = match table["tool"].as_str().unwrap_or("any") {
            "any" if table["pattern"].is_null() => EVERY_TOOL.to_vec(),
            "any" => vec!["Bash", "Edit", "Read"],
            "grep" => vec!["Grep"],
            "mcp" => vec!["MCPTool"],
            tool => vec![tool],
        };
        rules.extend(
            tools
                .into_iter()
                .map(|tool| match table["pattern"].as_str() {
                    Some(host) if table["pattern_mode"] == "domain" => {
                        OwnRule::new(list, format!("{tool}(domain:{host})"))
                    }
                    Some(pattern) => OwnRule::new(list, format!("{tool}({pattern})")),
                    None => OwnRule::new(list, tool),
                }),
        );
    }
    for rule in &mut rules {
        if let ("MCPTool", name) = split_call(&rule.text) {
            rule.text = format!("mcp__{}", name.unwrap_or("*"));
        }
    }
    rules
}
