//! Recognises streamed text without parsing it.
//!
//! The chunks of a message differ in a few values: their text, and often a count or a time. From a
//! run of chunks the shortcut learns which. A line that is the same outside those values, and has a
//! string or a number in each, has the same keys and says the same to the gate.

use serde::de::IgnoredAny;

use super::json::{Members, elements, offset};

/// Learning costs as much as parsing a few chunks, so only a run of this many is worth it.
const RUN: usize = 8;

const MAX_LEARNT_BYTES: usize = 2048;

/// A value that lies deeper is not taken apart.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub(crate) struct Shortcut {
    /// How many chunks in a row have been parsed, and the first of them.
    run: usize,
    first: String,
    /// The text around the values that vary. Empty while nothing is learnt.
    fixed: Vec<Vec<u8>>,
}

impl Shortcut {
    /// Takes note of a notification that was parsed and passed on. `read` are the values in its
    /// params that the gate went by, as slices of `line`.
    pub(crate) fn learn(&mut self, line: &str, read: &[&str]) {
        if !self.fixed.is_empty() || line.len() > MAX_LEARNT_BYTES {
            return self.forget();
        }
        self.run += 1;
        if self.run == 1 {
            line.clone_into(&mut self.first);
        } else if self.run == RUN {
            self.fixed = fixed_text(&self.first, line, read);
        }
    }

    pub(crate) fn forget(&mut self) {
        self.run = 0;
        self.fixed.clear();
    }

    pub(crate) fn matches(&self, line: &[u8]) -> bool {
        let Some((start, others)) = self.fixed.split_first() else {
            return false;
        };
        let end = line.strip_prefix(&start[..]).and_then(|rest| {
            others.iter().try_fold(rest, |rest, fixed| {
                after_value(rest)?.strip_prefix(&fixed[..])
            })
        });
        end.is_some_and(<[u8]>::is_empty)
    }
}

/// `line`, less the values in which it differs from `earlier` and that are not `read`.
fn fixed_text(earlier: &str, line: &str, read: &[&str]) -> Vec<Vec<u8>> {
    let values_in = |line| {
        let params = Members::parse(line).and_then(|envelope| envelope.only("params"));
        params.map_or(Vec::new(), |params| values(params, MAX_DEPTH))
    };
    let mut fixed = Vec::new();
    let mut from = 0;
    for (value, before) in values_in(line).into_iter().zip(values_in(earlier)) {
        let is_read = read.iter().any(|it| it.as_ptr() == value.as_ptr());
        if value != before && !is_read {
            let start = offset(line, value);
            fixed.push(line[from..start].into());
            from = start + value.len();
        }
    }
    fixed.push(line[from..].into());
    fixed
}

/// The innermost values of `json`, in their order.
fn values(json: &str, depth: usize) -> Vec<&str> {
    let inner = match json.as_bytes().first() {
        Some(b'{') if depth > 0 => {
            Members::parse(json).map(|members| members.0.iter().map(|(_, value)| *value).collect())
        }
        Some(b'[') if depth > 0 => elements(json),
        _ => return vec![json],
    };
    let inner = inner.unwrap_or_default().into_iter();
    inner.flat_map(|json| values(json, depth - 1)).collect()
}

/// What follows the string or the whole number that `json` starts with.
fn after_value(json: &[u8]) -> Option<&[u8]> {
    let length = match json.first()? {
        b'0' => 1,
        b'1'..=b'9' => json.iter().take_while(|it| it.is_ascii_digit()).count(),
        b'"' => {
            let mut values = serde_json::Deserializer::from_slice(json).into_iter::<IgnoredAny>();
            values.next()?.ok()?;
            str::from_utf8(&json[..values.byte_offset()]).ok()?.len()
        }
        _ => return None,
    };
    Some(&json[length..])
}
