//! The rules in each agent's own settings files.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::policy::List;
use crate::shell;
use crate::wire::items;

/// Each rule's list, and its text in the gate's notation as far as it has one.
type Imported = Vec<(List, String)>;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RuleFormat {
    Claude,
    Codex,
    Gemini,
    Grok,
    Opencode,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error(transparent)]
    Json(#[from] json5::Error),
    #[error("{}", .0.message())]
    Toml(#[from] toml::de::Error),
}

impl RuleFormat {
    pub(crate) fn read(self, text: &str) -> Result<Imported, SyntaxError> {
        // Settings files allow comments and trailing commas.
        let json = || json5::from_str::<Value>(if text.trim().is_empty() { "{}" } else { text });
        Ok(match self {
            Self::Claude => without_idle_exceptions(lists(&json()?["permissions"])),
            Self::Codex => text
                .split("prefix_rule(")
                .skip(1)
                .filter_map(prefix_rule)
                .collect(),
            Self::Gemini => excluded_tools(&json()?["tools"]["exclude"]),
            Self::Grok => lists(&toml::from_str::<Value>(text)?["permission"]),
            Self::Opencode => permission_tables(&json()?["permission"]),
        })
    }
}

/// `{"deny": […], "ask": […], "allow": […]}`.
fn lists(permissions: &Value) -> Imported {
    let mut rules = Imported::new();
    for list in [List::Deny, List::Ask, List::Allow] {
        for rule in items(&permissions[list.to_string()]) {
            rules.push((
                list,
                rule.as_str()
                    .map_or_else(|| rule.to_string(), str::to_owned),
            ));
        }
    }
    rules
}

/// Claude ignores an exception that comes ahead of every rule of its list.
fn without_idle_exceptions(rules: Imported) -> Imported {
    let mut kept = Imported::new();
    for (list, rule) in rules {
        let follows_rule = |tool| {
            kept.iter()
                .any(|(other, earlier)| *other == list && earlier.split('(').next() == Some(tool))
        };
        if rule.split_once("(!").is_none_or(|(tool, _)| {
            !matches!(tool, "Read" | "Edit") || !list.tightens() || follows_rule(tool)
        }) {
            kept.push((list, rule));
        }
    }
    kept
}

/// `pattern = ["git", "push"], decision = "forbidden")`, where the pattern is plain words.
fn prefix_rule(arguments: &str) -> Option<(List, String)> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?-u)pattern\s*=\s*(\[[\w\s"',./=-]*\])|decision\s*=\s*["'](forbidden|prompt)"#,
        )
        .expect("the pattern is a constant")
    });
    let field = |group| {
        FIELD
            .captures_iter(arguments)
            .find_map(|found| found.get(group))
    };
    let list = if field(2)?.as_str() == "forbidden" {
        List::Deny
    } else {
        List::Ask
    };
    let words = field(1).and_then(|pattern| json5::from_str::<Vec<String>>(pattern.as_str()).ok());
    let rule = match words {
        Some(words) => format!("Bash({} *)", shell::quote(&words)),
        // Names the tool, so that it is not lost.
        None => format!(
            "Bash(prefix_rule({}",
            arguments.trim().trim_end_matches(')')
        ),
    };
    Some((list, rule))
}

fn excluded_tools(excluded: &Value) -> Imported {
    let rule = |tool: &str| {
        let (name, argument) = match tool.split_once('(') {
            Some((name, rest)) => (name, rest.strip_suffix(')')),
            None => (tool, None),
        };
        match (name, argument) {
            ("run_shell_command" | "ShellTool", Some(prefix)) => format!("Bash({prefix} *)"),
            ("run_shell_command" | "ShellTool", None) => "Bash".into(),
            ("write_file" | "replace", None) => "Edit".into(),
            ("read_file", None) => "Read".into(),
            ("web_fetch", None) => "WebFetch".into(),
            ("google_web_search", None) => "WebSearch".into(),
            _ => tool.to_owned(),
        }
    };
    items(excluded)
        .iter()
        .filter_map(Value::as_str)
        .map(|tool| (List::Deny, rule(tool)))
        .collect()
}

/// For each tool one word, or a table of patterns and words.
fn permission_tables(permission: &Value) -> Imported {
    const TOOLS: [&str; 6] = ["Bash", "Edit", "Read", "WebFetch", "WebSearch", "Skill"];
    let list_of = |word: &Value| {
        [List::Deny, List::Ask]
            .into_iter()
            .find(|list| *word == list.to_string())
    };
    let mut rules = Imported::new();
    for tool in TOOLS {
        let setting = &permission[tool.to_lowercase()];
        if let Some(list) = list_of(setting) {
            rules.push((list, tool.to_owned()));
        }
        for (pattern, word) in setting.as_object().into_iter().flatten() {
            // A catch-all is there to be overruled by later entries, which the gate's deny and ask
            // rules never are.
            if pattern != "*"
                && let Some(list) = list_of(word)
            {
                rules.push((list, format!("{tool}({pattern})")));
            }
        }
    }
    rules
}
