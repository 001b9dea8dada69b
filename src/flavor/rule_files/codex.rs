//! Codex's `*.rules`, and the rules in its `config.toml` and `requirements.toml`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::own_rule::{OwnRule, entries, texts};
use crate::policy::List;
use crate::shell;
use crate::wire::items;

/// A pattern with more readings than this is not spelt out.
const MAX_READINGS: usize = 256;

/// The file is a Starlark program. Calls whose arguments are all literal are read as JSON5.
pub(super) fn prefix_rules(text: &str) -> Vec<OwnRule> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)""".*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#[^\n]*|\w+|\S"#)
            .expect("the pattern is a constant")
    });
    let found = TOKEN.find_iter(text).map(|token| token.as_str());
    let tokens: Vec<&str> = found.filter(|token| !token.starts_with('#')).collect();
    let calls = tokens.split(|token| *token == "prefix_rule").skip(1);
    calls
        .filter_map(|call| call.strip_prefix(&["("]))
        .flat_map(|rest| of_call(arguments(rest)))
        .collect()
}

/// Up to the bracket that closes the call.
fn arguments<'t>(rest: &'t [&'t str]) -> &'t [&'t str] {
    let mut depth = 1;
    let end = rest.iter().position(|token| {
        depth += i32::from(*token == "(") - i32::from(*token == ")");
        depth == 0
    });
    &rest[..end.unwrap_or(rest.len())]
}

fn of_call(arguments: &[&str]) -> Vec<OwnRule> {
    let as_json = |token: &&str| match *token {
        "=" => ":".to_owned(),
        // Only a justification is long enough for these quotes.
        _ if token.starts_with(r#"""""#) => r#""""#.to_owned(),
        _ => (*token).to_owned(),
    };
    let members: String = arguments.iter().map(as_json).collect();
    if let Ok(call) = json5::from_str::<Value>(&format!("{{{members}}}")) {
        let choices = items(&call["pattern"]).iter().map(texts).collect();
        return of_pattern(list(call["decision"].as_str()), choices);
    }
    let decision = arguments
        .windows(3)
        .find(|run| run[..2] == ["decision", "="]);
    let decision = decision.map(|run| run[2].trim_matches(['"', '\'']));
    vec![OwnRule::new(list(decision), "Bash").only_if(arguments.join(" "))]
}

fn list(decision: Option<&str>) -> List {
    match decision {
        None | Some("allow") => List::Allow,
        Some("forbidden") => List::Deny,
        Some(_) => List::Ask,
    }
}

/// Each word of the prefix may be one of several.
fn of_pattern(list: List, choices: Vec<Vec<&str>>) -> Vec<OwnRule> {
    let count = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
    if choices.is_empty() || count == 0 || count > MAX_READINGS {
        return vec![OwnRule::new(list, "Bash").only_if(format!("{choices:?}"))];
    }
    let mut prefixes = vec![Vec::new()];
    for words in choices {
        let extend = |prefix: &Vec<_>| {
            let longer = words.iter().map(|word| [&prefix[..], &[*word]].concat());
            longer.collect::<Vec<_>>()
        };
        prefixes = prefixes.iter().flat_map(extend).collect();
    }
    let rule = |prefix: &Vec<&str>| OwnRule::new(list, format!("Bash({} *)", shell::quote(prefix)));
    prefixes.iter().map(rule).collect()
}

pub(super) fn config(config: &Value) -> Vec<OwnRule> {
    let mut rules = Vec::new();
    for rule in items(&config["rules"]["prefix_rules"]) {
        let choices = items(&rule["pattern"])
            .iter()
            .map(|word| texts(word.get("any_of").unwrap_or(&word["token"])));
        rules.extend(of_pattern(
            list(rule["decision"].as_str()),
            choices.collect(),
        ));
    }
    let approval = |mode: &Value, name: String, rank| {
        let list = match mode.as_str()? {
            "prompt" => List::Ask,
            "approve" => List::Allow,
            _ => return None,
        };
        Some(OwnRule::new(list, name).ranked(rank))
    };
    for (name, server) in entries(&config["mcp_servers"]) {
        let default = &server["default_tools_approval_mode"];
        rules.extend(approval(default, format!("mcp__{name}__*"), 0));
        for (tool, settings) in entries(&server["tools"]) {
            rules.extend(approval(
                &settings["approval_mode"],
                format!("mcp__{name}__{tool}"),
                1,
            ));
        }
    }
    rules
}
