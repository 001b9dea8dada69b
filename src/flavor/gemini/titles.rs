//! Gemini says where a call acts in display text alone, in which nothing is escaped.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::message::{ToolCall, ToolKind, UNREADABLE_PATH};
use crate::policy::{Browsing, Folder};

/// Gemini shortens a path to 35 characters, and a single name of about that length with no mark.
const SUSPICIOUS_LENGTH: usize = 32;

/// From `[in DIR] (description)`.
pub(super) fn folder(call: &ToolCall) -> Folder {
    let Some(text) = call.content.iter().find_map(|item| item.text()) else {
        return Folder::Unknown;
    };
    // This names the folder that Gemini was started in, but the command runs in the session's.
    if text.starts_with("[current working directory ") {
        return Folder::At(PathBuf::new());
    }
    named_folder(text).map_or(Folder::Unknown, |folder| Folder::At(folder.into()))
}

fn named_folder(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("[in ")?.trim_end_matches(" [background]");
    let Some((folder, description)) = rest.split_once("] (") else {
        return rest.strip_suffix(']');
    };
    let is_clear = !description.contains("] (") && description.ends_with(')');
    is_clear.then_some(folder)
}

pub(super) fn urls(title: &str) -> Vec<String> {
    let words = title.split_whitespace().filter(|word| word.contains("://"));
    let mut urls: Vec<String> = words
        .map(|word| word.trim_matches('"').to_owned())
        .collect();
    // A long prompt is cut off, and may go on to name any host.
    if title.ends_with("...\"") {
        urls.push(String::new());
    }
    urls
}

/// The folders that a search or a listing goes through, and how.
pub(super) fn search(call: &ToolCall) -> Option<(Vec<PathBuf>, Browsing)> {
    let is_tool = |name: &str| call.id.0.split("__").next() == Some(name);
    let (folders, browsing) = match call.kind? {
        ToolKind::Search | ToolKind::Read if is_tool("list_directory") => {
            (vec![call.title.as_str()], Browsing::Names)
        }
        ToolKind::Search if is_tool("glob") => (searched(&call.title).0, Browsing::Names),
        ToolKind::Search if call.title.starts_with('\'') => {
            let (folders, glob) = searched(&call.title);
            (folders, Browsing::search(glob, None))
        }
        _ => return None,
    };
    let is_vague = folders.iter().any(|folder| may_be_shortened(folder));
    let paths = folders.into_iter().map(known_part);
    Some((
        paths.chain(call.located.iter().map(Into::into)).collect(),
        if is_vague {
            Browsing::Somewhere
        } else {
            browsing
        },
    ))
}

/// The folders and the glob of `'TEXT' in GLOB within FOLDER`. The text may hold those very words,
/// and then every reading counts.
fn searched(title: &str) -> (Vec<&str>, Option<&str>) {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        let glob = r"[\w*./-]*(?:\{[\w*./,-]+\})?[\w*./-]*";
        let place = r" within ([^']+)| across all workspace directories";
        Regex::new(&format!("(?s)^'(.*)'(?: in ({glob}))?(?:{place})?$"))
            .expect("the pattern is a constant")
    });
    let plain = PLAIN
        .captures(title)
        .filter(|parts| !parts[1].contains("' in ") && !parts[1].contains("' within "));
    let Some(parts) = plain else {
        let named = title.match_indices(" within ");
        let folders = named.map(|(at, words)| &title[at + words.len()..]);
        return (["."].into_iter().chain(folders).collect(), None);
    };
    let part = |group| parts.get(group).map(|part| part.as_str());
    (vec![part(3).unwrap_or(".")], part(2))
}

fn may_be_shortened(folder: &str) -> bool {
    folder.contains("...") || (!folder.contains('/') && folder.len() >= SUSPICIOUS_LENGTH)
}

/// A folder that holds the one which is meant.
fn known_part(folder: &str) -> PathBuf {
    if !may_be_shortened(folder) {
        return folder.into();
    }
    match folder.split_once('/') {
        Some(("" | "..", _)) => UNREADABLE_PATH.into(),
        Some((first, _)) if !first.contains("...") => first.into(),
        _ => ".".into(),
    }
}
