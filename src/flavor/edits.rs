//! The two things that a manifest can do with JSON: test it, and change it.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::wire::{Members, Pointer, Slot, items};

/// Holds if each pointer leads to a value that fits its pattern.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Condition(IndexMap<Pointer, Value>);

impl Condition {
    pub(crate) fn holds(&self, root: &Value) -> bool {
        self.0
            .iter()
            .all(|(pointer, pattern)| any_fits(&pointer.find(root), pattern))
    }

    pub(crate) fn holds_in(&self, root: &Members<'_>) -> serde_json::Result<bool> {
        for (pointer, pattern) in &self.0 {
            if !any_fits(&pointer.find_in(root)?, pattern) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn any_fits(found: &[Value], pattern: &Value) -> bool {
    found.iter().any(|value| fits(value, pattern))
}

/// `"*"` fits anything but null, false and what is empty. A table fits an object that has at least its keys.
fn fits(value: &Value, pattern: &Value) -> bool {
    match pattern {
        Value::Object(keys) => keys.iter().all(|(key, pattern)| fits(&value[key], pattern)),
        _ if pattern == "*" => match value {
            Value::Null => false,
            Value::Bool(is_on) => *is_on,
            Value::Number(_) => true,
            Value::String(text) => !text.is_empty(),
            Value::Array(values) => !values.is_empty(),
            Value::Object(members) => !members.is_empty(),
        },
        _ => value == pattern,
    }
}

/// Changes to a JSON object, made in the order of these fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Edits {
    remove: Vec<Slot>,
    /// The only keys that each of these objects keeps.
    keep: IndexMap<Slot, Vec<String>>,
    set: IndexMap<Slot, Value>,
    append: IndexMap<Slot, Vec<Value>>,
    /// Made as well where the workspace is not trusted.
    untrusted: Option<Box<Edits>>,
}

impl Edits {
    pub(crate) fn apply(&self, root: &mut Value, is_trusted: bool) {
        self.apply_with(root, is_trusted, &str::to_owned);
    }

    /// `expand` rewrites each text that is put in.
    pub(super) fn apply_with(
        &self,
        root: &mut Value,
        is_trusted: bool,
        expand: &dyn Fn(&str) -> String,
    ) {
        for slot in &self.remove {
            slot.remove(root);
        }
        for (slot, keys) in &self.keep {
            slot.visit(root, &mut |value| {
                if let Value::Object(members) = value {
                    members.retain(|key, _| keys.contains(key));
                }
            });
        }
        for (slot, value) in &self.set {
            slot.set(root, &expanded(value, expand));
        }
        for (slot, values) in &self.append {
            slot.make(root, &mut |list| {
                let added = values.iter().map(|value| expanded(value, expand));
                *list = items(list).iter().cloned().chain(added).collect();
            });
        }
        if !is_trusted && let Some(edits) = &self.untrusted {
            edits.apply_with(root, is_trusted, expand);
        }
    }
}

fn expanded(value: &Value, expand: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => expand(text).into(),
        Value::Array(values) => values.iter().map(|value| expanded(value, expand)).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (key.clone(), expanded(value, expand)))
            .collect(),
        other => other.clone(),
    }
}
