//! Secrets in JSON. No tree is built, and only the parts that may hold one are opened.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::shapes::{self, MARK, pattern};
use crate::wire::{self, Members};

/// What lies deeper, and may hold a secret, goes whole.
const MAX_DEPTH: usize = 64;

const SECRET_KEY: &str = r"(?:<NAME>|(?i:authorization|cookie|[-_]key))";

static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{SECRET_KEY}$")));

/// Matches all JSON in which [`Redaction`] finds anything. An escape may spell part of a secret.
static HINT: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = shapes::any_shape();
    pattern(&format!(
        r#"{shapes}|{SECRET_KEY}"|"(?:headers|mcpServers)"|\\/|\\u(?:00[02-7]|2026)"#
    ))
});

/// Valid JSON without its secrets, and otherwise as it was spelt.
pub(crate) fn json(json: &str) -> Cow<'_, str> {
    let mut redaction = Redaction {
        source: json,
        copied: 0,
        result: String::new(),
    };
    redaction.visit(json.trim_ascii(), Secrecy::ByShape, 0);
    match redaction.copied {
        0 => json.into(),
        copied => (redaction.result + &json[copied..]).into(),
    }
}

/// How much of a value is secret.
#[derive(Clone, Copy, PartialEq)]
enum Secrecy {
    ByShape,
    /// The same, and every `env`.
    McpServer,
    /// Every string but the names in `{name, value}` pairs.
    All,
}

struct Redaction<'a> {
    source: &'a str,
    /// This much of the source is in the result.
    copied: usize,
    result: String,
}

impl Redaction<'_> {
    fn visit(&mut self, json: &str, secrecy: Secrecy, depth: usize) {
        if secrecy == Secrecy::ByShape && !HINT.is_match(json) {
            return;
        }
        match json.as_bytes().first() {
            Some(b'"') if secrecy == Secrecy::All => self.replace(json, MARK),
            Some(b'"') => {
                if let Some(Cow::Owned(redacted)) = wire::text(json).as_deref().map(shapes::text) {
                    self.replace(json, &redacted);
                }
            }
            Some(b'[' | b'{') if depth > MAX_DEPTH => self.replace(json, MARK),
            Some(b'[') => self.visit_list(json, secrecy, depth + 1),
            Some(b'{') => match Members::parse(json) {
                Some(members) => self.visit_object(&members, secrecy, depth + 1),
                None => self.replace(json, MARK),
            },
            _ => {}
        }
    }

    fn visit_list(&mut self, json: &str, secrecy: Secrecy, depth: usize) {
        let is_secret_flag = |flag: Cow<'_, str>| flag.starts_with("--") && KEY.is_match(&flag);
        let mut next = secrecy;
        for item in wire::elements(json).unwrap_or_default() {
            self.visit(item, next, depth);
            next = if wire::text(item).is_some_and(is_secret_flag) {
                Secrecy::All
            } else {
                secrecy
            };
        }
    }

    fn visit_object(&mut self, members: &Members<'_>, secrecy: Secrecy, depth: usize) {
        let name = members.only("name").and_then(wire::text);
        let names_secret = name.is_some_and(|name| KEY.is_match(&name));
        for (key, member) in &members.0 {
            let inner = match (&**key, secrecy) {
                ("name", Secrecy::All) => continue,
                (_, Secrecy::All) | ("headers", _) | ("env", Secrecy::McpServer) => Secrecy::All,
                ("value", _) if names_secret => Secrecy::All,
                _ if member.starts_with('"') && KEY.is_match(key) => Secrecy::All,
                ("mcpServers", _) => Secrecy::McpServer,
                _ => secrecy,
            };
            self.visit(member, inner, depth);
        }
    }

    /// `value` is a slice of the source, after all that was replaced so far.
    fn replace(&mut self, value: &str, text: &str) {
        let start = wire::offset(self.source, value);
        self.result += &self.source[self.copied..start];
        self.result += &Value::from(text).to_string();
        self.copied = start + value.len();
    }
}
