//! Rules in an agent's own settings files.

use serde_json::Value;

use crate::policy::List;
use crate::wire::items;

/// Each rule's list, and its text in the gate's notation as far as it has one.
pub(crate) type Imported = Vec<(List, String)>;

/// Settings files allow comments and trailing commas.
pub(super) fn json(text: &str) -> Result<Value, String> {
    json5::from_str(if text.trim().is_empty() { "{}" } else { text })
        .map_err(|error| error.to_string())
}

/// `{"permissions": {"deny": […], "ask": […], "allow": […]}}`.
pub(crate) fn claude_style(text: &str) -> Result<Imported, String> {
    Ok(lists(&json(text)?["permissions"]))
}

pub(super) fn lists(permissions: &Value) -> Imported {
    let of = |list: List| {
        let rules = items(&permissions[list.to_string()]).iter();
        rules.map(move |rule| {
            (
                list,
                rule.as_str()
                    .map_or_else(|| rule.to_string(), str::to_owned),
            )
        })
    };
    [List::Deny, List::Ask, List::Allow]
        .into_iter()
        .flat_map(of)
        .collect()
}
