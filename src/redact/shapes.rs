//! Secrets in plain text, by the table in `shapes.toml`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

/// A plain word, so that a redacted command still parses as it did.
pub(crate) const MARK: &str = "REDACTED";

#[derive(Deserialize)]
struct ShapeTable {
    parts: HashMap<String, String>,
    shape: Vec<SecretShape>,
}

#[derive(Deserialize)]
struct SecretShape {
    pattern: String,
}

static TABLE: LazyLock<ShapeTable> =
    LazyLock::new(|| toml::from_str(include_str!("shapes.toml")).expect("a test reads the table"));

static SECRET: LazyLock<Regex> = LazyLock::new(|| pattern(&any_shape()));

pub(super) fn any_shape() -> String {
    let shapes = TABLE
        .shape
        .iter()
        .map(|shape| format!("(?:{})", shape.pattern));
    shapes.collect::<Vec<_>>().join("|")
}

/// `source` may name the table's parts, as `<NAME>`.
pub(super) fn pattern(source: &str) -> Regex {
    let fill = |source: String, (name, part): (&String, &String)| {
        source.replace(&format!("<{name}>"), part)
    };
    Regex::new(&TABLE.parts.iter().fold(format!("(?-u){source}"), fill))
        .expect("the pattern is a constant")
}

pub(crate) fn text(text: &str) -> Cow<'_, str> {
    SECRET.replace_all(text, |found: &Captures<'_>| {
        let whole = found.get_match();
        let secret = found.iter().flatten().last().unwrap_or(whole);
        [
            &text[whole.start()..secret.start()],
            MARK,
            &text[secret.end()..whole.end()],
        ]
        .concat()
    })
}

/// Also true of much that is too short, or too oddly named, to be redacted.
pub(crate) fn may_hold_secret(command: &str) -> bool {
    static LIKELY: LazyLock<Regex> = LazyLock::new(|| {
        let hints = [
            r"(?:<NAME>|(?i:_key|\bkey|auth|pass|pwd|cookie|bearer))\w{0,8}(?:=|: )[!-)+-~]",
            r"--(?:pass|pwd|key|auth) \w",
            r"\blogin \w",
            r"(?:mysql|mariadb|sshpass|login)\b[ -~]* -p",
            r"\b[A-Z_]+=[a-zA-Z]+[0-9]\w{4,}",
        ];
        pattern(&hints.join("|"))
    });
    SECRET.is_match(command) || LIKELY.is_match(command)
}
