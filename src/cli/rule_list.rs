//! Edits the lists under `[permissions]` in a config file, and keeps all else as it was written.

use std::fs;

use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Value};

use super::outcome::Error;
use crate::disk::{read_text, real, replace};
use crate::policy::{List, Rule};

pub(super) struct RuleLists {
    pub(super) path: PathBuf,
    document: DocumentMut,
    has_crlf: bool,
}

impl RuleLists {
    /// A missing file is an empty one.
    pub(super) fn open(path: &Path) -> Result<Self, String> {
        let text = read_text(path)?.unwrap_or_default();
        let document = text.replace("\r\n", "\n").parse();
        Ok(Self {
            path: path.to_owned(),
            document: document.map_err(|error| format!("{}: {error}", path.display()))?,
            has_crlf: text.contains("\r\n"),
        })
    }

    pub(super) fn texts(&self, list: List) -> impl Iterator<Item = &str> {
        let lists = self.document.get("permissions");
        let items = lists.and_then(|lists| lists.get(list.to_string())?.as_array());
        items.into_iter().flatten().filter_map(text_of)
    }

    pub(super) fn add(&mut self, rule: &Rule) -> Result<(), String> {
        let item = match &rule.message {
            Some(message) => {
                InlineTable::from_iter([("rule", &rule.text), ("message", message)]).into()
            }
            None => Value::from(&rule.text),
        };
        let place = format!("{}: `{}`", self.path.display(), rule.list);
        let items = self.items(rule.list).ok_or(format!(
            "{place} must be a list in [brackets] for rules to be added"
        ))?;
        // A comment behind the last item stays on that item's line.
        let behind = spelt(Some(items.trailing())).trim_end().to_owned();
        items.push_formatted(item.decorated(format!("{behind}\n  "), ""));
        items.set_trailing_comma(true);
        items.set_trailing("\n");
        Ok(())
    }

    pub(super) fn remove(&mut self, list: List, text: &str) {
        let Some(items) = self.items(list) else {
            return;
        };
        let position = |items: &Array| items.iter().position(|item| text_of(item) == Some(text));
        while let Some(at) = position(items) {
            // What leads an item holds the comment on the one before.
            let removed = items.remove(at);
            let before = spelt(removed.decor().prefix());
            let comments = before.trim_end();
            match items.get_mut(at).map(Value::decor_mut) {
                Some(next) => next.set_prefix(joined(comments, spelt(next.prefix()))),
                None => {
                    let rest = [removed.decor().suffix(), Some(items.trailing())]
                        .map(spelt)
                        .concat();
                    items.set_trailing(joined(comments, &rest));
                }
            }
        }
    }

    pub(super) fn save(&self) -> Result<(), Error> {
        let mut text = self.document.to_string();
        if self.has_crlf {
            text = text.replace('\n', "\r\n");
        }
        replace(&real(&self.path), |new| fs::write(new, text)).map_err(|error| {
            Error::failed(format!("cannot write {}: {error}", self.path.display()))
        })
    }

    fn items(&mut self, list: List) -> Option<&mut Array> {
        let lists = self
            .document
            .entry("permissions")
            .or_insert(toml_edit::table());
        let entry = lists.as_table_like_mut()?.entry(&list.to_string());
        entry.or_insert(Item::from(Array::new())).as_array_mut()
    }
}

fn text_of(item: &Value) -> Option<&str> {
    let in_table = item.as_inline_table().and_then(|table| table.get("rule"));
    in_table.unwrap_or(item).as_str().map(str::trim)
}

fn spelt(space: Option<&RawString>) -> &str {
    space.and_then(RawString::as_str).unwrap_or_default()
}

/// A comment needs the end of its line.
fn joined(comments: &str, rest: &str) -> String {
    let end = if comments.is_empty() || rest.starts_with('\n') {
        ""
    } else {
        "\n"
    };
    [comments, end, rest].concat()
}
