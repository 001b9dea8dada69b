//! Codex's `*.rules`, and the rules in its `config.toml` and `requirements.toml`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::own_rule::{OwnRule, entries, texts};
use crate::flavor::document::read_json5;
use crate::policy::List;
use crate::shell;
use crate::wire::{items, object_at};

/// A pattern with more readings than this is not spelt out.
const MAX_READINGS: usize = 256;

/// Profiles might extend each other in a circle.
const MAX_LINEAGE: usize = 16;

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
        _ if token.starts_with(r#"""""#) => json!(token.trim_matches('"')).to_string(),
        _ => (*token).to_owned(),
    };
    let members: String = arguments.iter().map(as_json).collect();
    if let Ok(call) = read_json5(&format!("{{{members}}}")) {
        let choices = items(&call["pattern"]).iter().map(texts).collect();
        return of_pattern(&call["decision"], choices, &call["justification"]);
    }
    if let Ok(call) = read_json5(&format!("[{members}]")) {
        let choices = items(&call[0]).iter().map(texts).collect();
        return of_pattern(&call[1], choices, &Value::Null);
    }
    let words = || {
        arguments
            .iter()
            .map(|token| token.trim_matches(['"', '\'']))
    };
    let said = words().find(|word| ["forbidden", "prompt", "allow"].contains(word));
    let decision = said.or(words().find(|word| *word == "decision"));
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
fn of_pattern(decision: &Value, choices: Vec<Vec<&str>>, justification: &Value) -> Vec<OwnRule> {
    let list = list(decision.as_str());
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
    let rule = |prefix: &Vec<&str>| {
        OwnRule::new(list, format!("Bash({} *)", shell::quote(prefix))).saying(justification)
    };
    prefixes.iter().map(rule).collect()
}

/// What the permission profile `name` and those that it extends deny, as a table like theirs.
pub(crate) fn denied_by_profile<'c>(name: &'c str, profile: impl Fn(&str) -> &'c Value) -> Value {
    let is_denial = |access: &Value| access == "deny" || access == "none";
    let lineage = std::iter::successors(Some(name), |name| profile(name)["extends"].as_str());
    let mut denied = json!({});
    for name in lineage.take(MAX_LINEAGE) {
        for (path, access) in entries(&profile(name)["filesystem"]) {
            if is_denial(access) {
                denied[path] = access.clone();
            }
            for (below, access) in entries(access).filter(|(_, access)| is_denial(access)) {
                object_at(&mut denied, path)[below] = access.clone();
            }
        }
    }
    denied
}

fn denied_paths(config: &Value) -> Vec<String> {
    let name = config["default_permissions"].as_str().unwrap_or_default();
    let denied = denied_by_profile(name, |name| &config["permissions"][name]);
    let mut paths = Vec::new();
    for (path, access) in entries(&denied) {
        let start = match path.as_str() {
            ":workspace_roots" | ":project_roots" => ".".to_owned(),
            _ if path.starts_with('/') && path != "/" => format!("/{path}"),
            _ if path.starts_with("~/") => path.clone(),
            _ => continue,
        };
        paths.extend(entries(access).map(|(below, _)| format!("{start}/{below}")));
        paths.extend(access.is_string().then_some(start));
    }
    paths
}

pub(super) fn config(config: &Value) -> Vec<OwnRule> {
    let deny = |path: String| OwnRule::new(List::Deny, format!("Read({path})"));
    let mut rules: Vec<OwnRule> = denied_paths(config).into_iter().map(deny).collect();
    for rule in items(&config["rules"]["prefix_rules"]) {
        let choices = items(&rule["pattern"])
            .iter()
            .map(|word| texts(word.get("any_of").unwrap_or(&word["token"])));
        rules.extend(of_pattern(
            &rule["decision"],
            choices.collect(),
            &rule["justification"],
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
