//! One rule of an agent's, and the shapes that several formats share.

use serde_json::Value;

use crate::policy::{Foreign, List};
use crate::wildcard::matches_wildcard;
use crate::wire::items;

#[derive(Clone, Debug)]
pub(crate) struct OwnRule {
    pub(crate) list: List,
    pub(crate) text: String,
    /// Set where the highest rule that matches decides, not the strictest.
    pub(crate) rank: Option<u32>,
    /// A condition that the gate has no notation for. Without it, `text` is wider than the rule.
    pub(crate) condition: Option<String>,
    /// It is for one of the tools or modes that `text` covers.
    pub(crate) is_narrower: bool,
    /// Its name for a person, if the recipe cannot undo it. What it allows never comes to the gate.
    pub(crate) out_of_reach: Option<String>,
    pub(crate) message: Option<String>,
}

impl OwnRule {
    pub(super) fn new(list: List, text: impl ToString) -> Self {
        Self {
            list,
            text: text.to_string(),
            rank: None,
            condition: None,
            is_narrower: false,
            out_of_reach: None,
            message: None,
        }
    }

    pub(super) fn ranked(self, rank: u32) -> Self {
        Self {
            rank: Some(rank),
            ..self
        }
    }

    pub(super) fn saying(self, message: &Value) -> Self {
        Self {
            message: message.as_str().map(str::to_owned),
            ..self
        }
    }

    /// Whether the agent takes it for an exception to a stricter rule, as far as their texts tell.
    pub(crate) fn overrules(&self, other: &Self) -> bool {
        let is_within =
            other.text == split_call(&self.text).0 || matches_wildcard(&other.text, &self.text);
        other.list < self.list && other.rank.is_some() && other.rank < self.rank && is_within
    }

    /// What counts in its place at the gate.
    pub(crate) fn translated(&self, source: &str) -> Foreign {
        let foreign = match &self.condition {
            Some(condition) => Foreign::without(condition, self.list, &self.text, source),
            None => Foreign::read(self.list, &self.text, source),
        };
        foreign.saying(self.message.as_deref())
    }

    pub(super) fn only_if(self, condition: impl ToString) -> Self {
        Self {
            condition: Some(condition.to_string()),
            ..self
        }
    }

    pub(super) fn narrower_if(self, holds: bool) -> Self {
        Self {
            is_narrower: holds,
            ..self
        }
    }

    pub(super) fn out_of_reach_if(self, holds: bool) -> Self {
        Self {
            out_of_reach: (holds && self.list == List::Allow).then(|| self.text.clone()),
            ..self
        }
    }
}

/// What a rule on every tool comes to.
pub(super) const EVERY_TOOL: [&str; 7] = [
    "Bash",
    "Edit",
    "Read",
    "WebFetch",
    "WebSearch",
    "Skill",
    "mcp__*",
];

/// `"deny"`, `"ask"` or `"allow"`.
pub(super) fn list_named(word: &Value) -> Option<List> {
    let mut lists = [List::Deny, List::Ask, List::Allow].into_iter();
    lists.find(|list| *word == list.to_string())
}

/// `{"deny": […], "ask": […], "allow": […]}`.
pub(super) fn lists(permissions: &Value) -> Vec<OwnRule> {
    let mut rules = Vec::new();
    for list in [List::Deny, List::Ask, List::Allow] {
        rules.extend(
            items(&permissions[list.to_string()])
                .iter()
                .map(|rule| match rule {
                    Value::String(text) => OwnRule::new(list, text),
                    other => OwnRule::new(list, other),
                }),
        );
    }
    rules
}

/// One text, or a list of them.
pub(super) fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        list => items(list).iter().filter_map(Value::as_str).collect(),
    }
}

pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// `tool(argument)` or `tool`.
pub(super) fn split_call(text: &str) -> (&str, Option<&str>) {
    match text.trim().split_once('(') {
        Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').unwrap_or(rest))),
        None => (text.trim(), None),
    }
}

/// A rule on all of a tool. Agents that allow a file tool still keep it to the workspace.
pub(super) fn whole_tool(list: List, tool: &str) -> OwnRule {
    match (list, tool) {
        (List::Allow, "Read" | "Edit") => OwnRule::new(list, format!("{tool}(./**)")),
        _ => OwnRule::new(list, tool),
    }
}
