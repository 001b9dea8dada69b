//! JSON pointers, to find and change what a manifest names.

use std::fmt;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::json::{Members, items, read_inner};

/// As in RFC 6901, with two more steps: `*` is every element or member, and `@json` is the JSON
/// inside a string.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pointer(Vec<String>);

/// A pointer to what is to be changed. It cannot lead into a string, nor end in `*`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Pointer")]
pub(crate) struct Slot(Vec<String>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum PointerError {
    #[error("a JSON pointer starts with `/`, as in {:?}", format!("/{}", .0))]
    NoSlash(String),
    #[error("a pointer to what is changed cannot hold `@json` or end in `*`; name the member")]
    NotASlot,
}

const EVERY: &str = "*";
const INNER_JSON: &str = "@json";

impl TryFrom<String> for Pointer {
    type Error = PointerError;

    fn try_from(text: String) -> Result<Self, PointerError> {
        let Some(steps) = text.strip_prefix('/') else {
            return Err(PointerError::NoSlash(text));
        };
        let unescape = |step: &str| step.replace("~1", "/").replace("~0", "~");
        Ok(Self(steps.split('/').map(unescape).collect()))
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|step| write!(f, "/{}", step.replace('~', "~0").replace('/', "~1")))
    }
}

impl Pointer {
    pub(crate) fn to(key: &str) -> Self {
        Self(vec![key.to_owned()])
    }

    /// Every value that it leads to, but for nulls.
    pub(crate) fn find(&self, root: &Value) -> Vec<Value> {
        find(&self.0, root)
    }

    /// As [`Self::find`], and builds no tree of the members that it passes.
    pub(crate) fn find_in(&self, root: &Members<'_>) -> serde_json::Result<Vec<Value>> {
        find_in(&self.0, root)
    }
}

impl TryFrom<Pointer> for Slot {
    type Error = PointerError;

    fn try_from(Pointer(steps): Pointer) -> Result<Self, PointerError> {
        let ends_in_every = steps.last().is_some_and(|step| step == EVERY);
        if ends_in_every || steps.iter().any(|step| step == INNER_JSON) {
            return Err(PointerError::NotASlot);
        }
        Ok(Self(steps))
    }
}

impl Slot {
    /// Calls `change` on every value that it leads to.
    pub(crate) fn visit(&self, root: &mut Value, change: &mut dyn FnMut(&mut Value)) {
        visit(&self.0, root, change);
    }

    /// Removes the member that it leads to, or from a list the text that it ends in.
    pub(crate) fn remove(&self, root: &mut Value) {
        let Some((name, parents)) = self.0.split_last() else {
            return;
        };
        visit(parents, root, &mut |parent| match parent {
            Value::Object(members) => _ = members.shift_remove(name),
            Value::Array(names) => names.retain(|listed| listed != name),
            _ => {}
        });
    }

    /// As [`Self::visit`], and makes the objects that are missing on the way.
    pub(crate) fn make(&self, root: &mut Value, change: &mut dyn FnMut(&mut Value)) {
        make(&self.0, root, change);
    }

    pub(crate) fn set(&self, root: &mut Value, value: &Value) {
        self.make(root, &mut |old| old.clone_from(value));
    }
}

fn find(steps: &[String], value: &Value) -> Vec<Value> {
    let Some((step, rest)) = steps.split_first() else {
        return if value.is_null() {
            Vec::new()
        } else {
            vec![value.clone()]
        };
    };
    match (step.as_str(), value) {
        (INNER_JSON, Value::String(json)) => find(rest, &read_inner(json).unwrap_or_default()),
        (INNER_JSON, _) => Vec::new(),
        (EVERY, Value::Object(members)) => members
            .values()
            .flat_map(|inner| find(rest, inner))
            .collect(),
        (EVERY, _) => items(value)
            .iter()
            .flat_map(|inner| find(rest, inner))
            .collect(),
        (_, Value::Array(_)) => step
            .parse()
            .map_or(Vec::new(), |at: usize| find(rest, &value[at])),
        _ => find(rest, &value[step]),
    }
}

fn find_in(steps: &[String], members: &Members<'_>) -> serde_json::Result<Vec<Value>> {
    let Some((step, rest)) = steps.split_first() else {
        return Ok(Vec::new());
    };
    let Some(json) = members.get(step)? else {
        return Ok(Vec::new());
    };
    if rest
        .first()
        .is_some_and(|next| next != EVERY && next != INNER_JSON)
        && let Some(inner) = Members::parse(json)
    {
        return find_in(rest, &inner);
    }
    Ok(find(rest, &read_inner(json)?))
}

fn visit(steps: &[String], value: &mut Value, change: &mut dyn FnMut(&mut Value)) {
    let Some((step, rest)) = steps.split_first() else {
        return change(value);
    };
    let inner: Vec<&mut Value> = match value {
        Value::Object(members) if step == EVERY => members.values_mut().collect(),
        Value::Array(elements) if step == EVERY => elements.iter_mut().collect(),
        Value::Array(elements) => step
            .parse()
            .ok()
            .and_then(|at: usize| elements.get_mut(at))
            .into_iter()
            .collect(),
        _ => value.get_mut(step).into_iter().collect(),
    };
    for value in inner {
        visit(rest, value, change);
    }
}

fn make(steps: &[String], value: &mut Value, change: &mut dyn FnMut(&mut Value)) {
    let Some((step, rest)) = steps.split_first() else {
        return change(value);
    };
    if step == EVERY || (value.is_array() && step.parse::<usize>().is_ok()) {
        visit(&steps[..1], value, &mut |inner| make(rest, inner, change));
    } else {
        make(rest, &mut as_object(value)[step], change);
    }
}

fn as_object(value: &mut Value) -> &mut Value {
    if !value.is_object() {
        *value = Value::Object(Map::new());
    }
    value
}

/// The object at `key`, made so if it is anything else.
pub(crate) fn object_at<'v>(parent: &'v mut Value, key: &str) -> &'v mut Value {
    as_object(&mut as_object(parent)[key])
}

/// Removes `keys` from the object at `pointer`, if there is one.
pub(crate) fn strip(value: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(Value::Object(members)) = value.pointer_mut(pointer) {
        members.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_slot_is_made_inside_lists_and_leaves_them_lists() {
        let slot = |text| serde_json::from_value::<Slot>(json!(text));
        let mut tree = json!({"all": [{}, {}]});
        slot("/all/*/a/b").unwrap().set(&mut tree, &json!(1));
        slot("/all/1/c").unwrap().set(&mut tree, &json!(2));
        assert_eq!(
            tree,
            json!({"all": [{"a": {"b": 1}}, {"a": {"b": 1}, "c": 2}]})
        );
        assert!(slot("/all/*").is_err() && slot("/text/@json/a").is_err());
    }

    #[test]
    fn a_pointer_finds_the_same_in_text_as_in_a_tree() {
        let tree = json!({"a/b": {"c": [{"p": 1}, {"p": 2}, {}]}, "s": r#"{"x": "y"}"#, "o": {"@json": 1}});
        let text = tree.to_string();
        for (pointer, found) in [
            ("/a~1b/c/*/p", json!([1, 2])),
            ("/a~1b/*/1/p", json!([2])),
            ("/s/@json/x", json!(["y"])),
            ("/s/x", json!([])),
            ("/o/@json", json!([])),
        ] {
            let pointer = Pointer::try_from(pointer.to_owned()).unwrap();
            assert_eq!(json!(pointer.find(&tree)), found);
            assert_eq!(
                json!(pointer.find_in(&Members::parse(&text).unwrap()).unwrap()),
                found
            );
        }
    }
}
