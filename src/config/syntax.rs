//! Says where in a TOML file a fault is, and what it is, in a user's words.

use std::path::{Path, PathBuf};

use crate::text;

/// A file, with the offset of each of its newlines.
#[derive(Default)]
pub(super) struct Origin {
    pub(super) path: PathBuf,
    line_ends: Vec<usize>,
}

impl Origin {
    pub(super) fn new(path: &Path, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            line_ends: text.match_indices('\n').map(|(at, _)| at).collect(),
        }
    }

    /// `FILE:LINE`.
    pub(super) fn at(&self, offset: usize) -> String {
        let line = self.line_ends.partition_point(|end| *end < offset) + 1;
        format!("{}:{line}", self.path.display())
    }
}

/// Rewords serde's "unknown field `x`, expected one of `a`, `b`" and its like. serde gives these
/// as text alone. `misplaced` says where a key belongs that is known elsewhere.
pub(super) fn in_users_words(message: &str, misplaced: fn(&str) -> Option<&'static str>) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let what = match message.split(" `").next() {
        Some("unknown field") => "key",
        Some("unknown variant") => "value",
        _ => return with_plain_types(message),
    };
    let given = names.next().unwrap_or_default();
    let known: Vec<&str> = names.collect();
    let hint = match misplaced(given) {
        Some(hint) => format!("; {hint}"),
        None => text::suggestion(given, known.iter().copied()),
    };
    let known = if known.is_empty() {
        "none".into()
    } else {
        known.join(", ")
    };
    format!(
        "unknown {what} {}{hint} (the {what}s here are {known})",
        text::code(given)
    )
}

fn with_plain_types(message: &str) -> String {
    let reworded = match message.split_once(", expected ") {
        Some((cause, "a sequence")) => format!("{cause}, expected a list, as in [\"…\"]"),
        Some((cause, wanted)) if wanted.starts_with("struct ") => {
            format!("{cause}, expected a table, under a heading in [brackets]")
        }
        _ => message.replace("missing field", "missing key"),
    };
    text::one_line(&reworded).into_owned()
}
