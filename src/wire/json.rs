//! Reads JSON strictly, and writes an edited copy back with everything untouched still in its own
//! bytes.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::Cursor;

/// Anything deeper reads as [`CUT`], so that depth alone never costs a frame.
const MAX_DEPTH: usize = 64;
const CUT: &str = "(nested too deeply to read)";

/// The members of one object in their order, repeats included, with the values left unparsed.
#[derive(Debug, Default)]
pub(crate) struct Members<'a>(pub(crate) Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Members<'a> {
    pub(crate) fn parse(json: &'a str) -> Option<Self> {
        Cursor::whole(json, Self::at)
    }

    pub(crate) fn at(cursor: &mut Cursor<'a>) -> Option<Self> {
        let mut members = Vec::with_capacity(8);
        cursor.object(|key, cursor| cursor.value().map(|value| members.push((key, value))))?;
        Some(Self(members))
    }

    /// The value of `key`, unless it is missing or peers could disagree on it. Go's decoder ignores
    /// case in keys.
    pub(crate) fn only(&self, key: &str) -> Option<&'a str> {
        self.get(key).ok()?
    }

    /// The value of `key`, if it is there. An error if peers could disagree on it.
    pub(crate) fn get(&self, key: &str) -> serde_json::Result<Option<&'a str>> {
        let mut alike = None;
        for (name, value) in &self.0 {
            if fold_eq(name, key) && alike.replace((name, *value)).is_some() {
                return Err(repeated(key));
            }
        }
        Ok(alike
            .filter(|(name, _)| *name == key)
            .map(|(_, value)| value))
    }

    /// The value of `key`, if it is a string.
    pub(crate) fn text(&self, key: &str) -> serde_json::Result<Option<Cow<'a, str>>> {
        Ok(self.get(key)?.and_then(text))
    }

    pub(crate) fn mentions(&self, key: &str) -> bool {
        self.0.iter().any(|(name, _)| fold_eq(name, key))
    }
}

/// Replaces `slice`, which must lie within `text`.
pub(crate) fn splice(text: &str, slice: &str, replacement: &str) -> String {
    let start = offset(text, slice);
    [&text[..start], replacement, &text[start + slice.len()..]].concat()
}

/// Where `slice`, which must lie within `text`, starts.
pub(crate) fn offset(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - text.as_ptr().addr()
}

fn repeated<E: de::Error>(key: &str) -> E {
    E::custom(format_args!("the key {key:?} is repeated"))
}

/// Whether a peer that ignores case takes `name` for `key`.
#[inline(always)]
pub(crate) fn fold_eq(name: &str, key: &str) -> bool {
    match (name.as_bytes().first(), key.as_bytes().first()) {
        // Nearly every comparison ends here.
        (Some(a), Some(b)) if (a | b).is_ascii() && a | 0x20 != b | 0x20 => false,
        _ => name == key || folds_alike(name, key),
    }
}

fn folds_alike(name: &str, key: &str) -> bool {
    if name.is_ascii() && key.is_ascii() {
        return name.eq_ignore_ascii_case(key);
    }
    // The Kelvin sign meets `k` only in lower case, and the long s meets `s` only in upper.
    name.to_lowercase().to_uppercase() == key.to_lowercase().to_uppercase()
}

/// The elements of an array; none for any other value.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether [`read`] left out a part of `value`.
pub(crate) fn was_cut(value: &Value) -> bool {
    value == CUT
        || items(value)
            .iter()
            .chain(value.as_object().into_iter().flat_map(Map::values))
            .any(was_cut)
}

/// Parses `json`, refusing a repeated key at any level. Half a surrogate pair reads as U+FFFD.
pub(crate) fn read(json: &str) -> serde_json::Result<Value> {
    read_at(0, json)
}

/// As [`read`], for a value inside a message. There, keys may differ in case alone.
pub(crate) fn read_inner(json: &str) -> serde_json::Result<Value> {
    read_at(1, json)
}

/// Reads a settings file as its agent does, where the last of a repeated key counts. Unlike a plain
/// [`Value`], it refuses a depth that would overflow the stack.
pub(crate) fn read_settings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    let tree = TreeSeed {
        depth: 0,
        is_message: false,
    };
    tree.deserialize(deserializer)
}

/// What a JSON string says; `None` for any other value.
pub(crate) fn text(json: &str) -> Option<Cow<'_, str>> {
    let spelt = json.strip_prefix('"')?.strip_suffix('"')?;
    if !spelt.contains('\\') {
        return Some(spelt.into());
    }
    match read(json) {
        Ok(Value::String(text)) => Some(text.into()),
        _ => None,
    }
}

/// `text` as it stands between the quotes of a JSON string.
pub(crate) fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The elements of an array, left unparsed; `None` for any other value.
pub(crate) fn elements(json: &str) -> Option<Vec<&str>> {
    Cursor::whole(json, Cursor::array)
}

fn read_at(depth: usize, json: &str) -> serde_json::Result<Value> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("the pattern is a constant")
    });
    let strictly = |json: &str| {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let value = TreeSeed {
            depth,
            is_message: true,
        }
        .deserialize(&mut deserializer)?;
        deserializer.end().map(|()| value)
    };
    let mend = |escape: &Captures<'_>| {
        if escape.get(1).is_some() {
            "\u{fffd}"
        } else {
            &escape[0]
        }
        .to_owned()
    };
    strictly(json).or_else(|_| strictly(&ESCAPE.replace_all(json, mend)))
}

#[derive(Clone, Copy)]
struct TreeSeed {
    depth: usize,
    is_message: bool,
}

impl<'de> DeserializeSeed<'de> for TreeSeed {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH && !self.is_message {
            return Err(de::Error::custom(format_args!(
                "it is nested more than {MAX_DEPTH} levels deep"
            )));
        }
        if self.depth > MAX_DEPTH {
            return IgnoredAny::deserialize(deserializer).map(|_| CUT.into());
        }
        deserializer.deserialize_any(Self {
            depth: self.depth + 1,
            ..self
        })
    }
}

impl<'de> Visitor<'de> for TreeSeed {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| seq.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            // At the top, where the protocol's own names are, a twin in another case counts as a
            // repeat.
            let has_twin = || {
                members
                    .keys()
                    .take(64)
                    .any(|name: &String| fold_eq(name, &key))
            };
            if self.is_message && (members.contains_key(&key) || (self.depth == 1 && has_twin())) {
                return Err(repeated(&key));
            }
            members.insert(key, map.next_value_seed(self)?);
        }
        Ok(members.into())
    }
}

/// Spells `edited`, reusing the text of `json` wherever the two agree. Borrowed if they agree
/// throughout.
pub(crate) fn patch<'a>(json: &'a str, edited: &Value) -> Cow<'a, str> {
    match read(json) {
        Ok(original) => respell(json, &original, edited),
        Err(_) => edited.to_string().into(),
    }
}

fn respell<'a>(json: &'a str, original: &Value, edited: &Value) -> Cow<'a, str> {
    if original == edited {
        return json.into();
    }
    let spelt = match (original, edited) {
        (Value::Object(original), Value::Object(edited)) => Members::parse(json).map(|raw| {
            let raw: std::collections::HashMap<_, _> = raw.0.into_iter().collect();
            let member = |(key, value): (&String, &Value)| {
                let text = match raw.get(key.as_str()).zip(original.get(key)) {
                    Some((raw, original)) => respell(raw, original, value),
                    None => value.to_string().into(),
                };
                format!("{}:{text}", Value::from(key.as_str()))
            };
            format!(
                "{{{}}}",
                edited.iter().map(member).collect::<Vec<_>>().join(",")
            )
        }),
        (Value::Array(original), Value::Array(edited)) => elements(json).map(|raw| {
            let mut next = 0;
            let item = |(index, value): (usize, &Value)| {
                if original.len() == edited.len() {
                    return respell(raw[index], &original[index], value);
                }
                let Some(skipped) = original[next..].iter().position(|item| item == value) else {
                    return value.to_string().into();
                };
                next += skipped + 1;
                raw[next - 1].into()
            };
            format!(
                "[{}]",
                edited
                    .iter()
                    .enumerate()
                    .map(item)
                    .collect::<Vec<_>>()
                    .join(",")
            )
        }),
        _ => None,
    };
    spelt.unwrap_or_else(|| edited.to_string()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_keeps_the_spelling_of_all_that_it_does_not_change() {
        let json = r#"{"z":[1.10,"\ud83d"],"m":{"big":123456789012345678901234567890,"x":1},"a":"\u00e9"}"#;
        let mut value = read(json).unwrap();
        assert!(matches!(patch(json, &value), Cow::Borrowed(_)));
        value["m"]["x"] = 2.into();
        value["z"].as_array_mut().unwrap().insert(0, true.into());
        let expected = r#"{"z":[true,1.10,"\ud83d"],"m":{"big":123456789012345678901234567890,"x":2},"a":"\u00e9"}"#;
        assert_eq!(patch(json, &value), expected);
    }

    #[test]
    fn a_repeated_key_is_refused_however_it_is_spelt() {
        for json in [
            r#"{"a":[{"b":1,"b":2}]}"#,
            r#"{"a":1,"\u0061":2}"#,
            r#"{"path":1,"Path":2}"#,
            r#"{"kind":1,"\u212aind":2}"#,
            r#"{"\u017ftatus":1,"status":2}"#,
        ] {
            assert!(
                read(json).unwrap_err().to_string().contains("repeated"),
                "{json}"
            );
        }
    }
}
