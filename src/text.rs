//! Makes text from an agent or a person safe to show.

use std::borrow::Cow;
use std::fmt::Write;

/// How much of a command or path a one-line message quotes.
const QUOTE_CHARS: usize = 200;

/// Escapes whatever could move a terminal's cursor or reorder what a reader sees. Keeps lines and
/// tabs.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| !matches!(c, '\n' | '\t') && is_deceptive(c))
}

/// Like [`printable`], on one line.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, is_deceptive)
}

/// A short Markdown code span that `text` cannot break out of.
pub(crate) fn code(text: &str) -> String {
    span(&clip(text, QUOTE_CHARS))
}

/// A Markdown code span around all of `text`.
pub(crate) fn span(text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text) + 1);
    let pad = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", one_line(text))
}

/// A fenced Markdown block that `text` cannot break out of.
pub(crate) fn block(text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}\n{}\n{fence}", printable(text))
}

/// A clause as a sentence of its own.
pub(crate) fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first: String = letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .collect();
    format!("{first}{}.", letters.as_str())
}

pub(crate) fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// "; did you mean `x`?" for the candidate that `given` most resembles. Empty if none is close,
/// since a wild guess may be a dangerous one.
pub(crate) fn suggestion<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let given = clip(given, QUOTE_CHARS).to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        if given.len() > 3 && candidate.ends_with(&given) {
            1.0
        } else {
            strsim::jaro_winkler(&given, &candidate)
        }
    };
    let nearest = candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest
        .filter(|nearest| likeness(nearest) >= 0.75)
        .map(|nearest| format!("; did you mean `{nearest}`?"))
        .unwrap_or_default()
}

pub(crate) fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| code(item.as_ref()))
        .collect::<Vec<_>>()
        .join(", ")
}

fn is_deceptive(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) {
            let _ = write!(escaped, "{}", c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_cannot_leave_its_quotes() {
        assert_eq!(code("a` **b**\n\x1b[2J"), "`` a` **b**\\n\\u{1b}[2J ``");
        assert_eq!(block("```\nx\u{202e}"), "````\n```\nx\\u{202e}\n````");
    }
}
