//! What policy may learn about the file system. Every answer is recorded, so that replay needs
//! none.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::search::{Found, Met, Search};

/// What one action may cost.
const MAX_WILDCARDS: usize = 32;
const MAX_VISITED: usize = 200_000;

pub(crate) trait Disk {
    /// Follows every symlink in an absolute path, dangling ones too. `None` for a loop.
    fn resolve(&self, path: &Path) -> Option<Resolved>;

    /// The paths that a shell would put for `pattern` in `folder`. `None` if there are too many to
    /// judge.
    fn expand(&self, folder: &Path, pattern: &str) -> Option<Vec<String>>;

    /// Walks at most `budget` entries, and returns the files that are `wanted`.
    fn search(&self, search: &Search, budget: usize, wanted: &mut dyn FnMut(&Met) -> bool)
    -> Found;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Resolved {
    pub(crate) path: PathBuf,
    pub(crate) entry: FileKind,
    /// Where the last name lies, if that is a symlink.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) link: Option<PathBuf>,
}

impl Resolved {
    /// The best guess without a disk.
    pub(crate) fn lexically(path: &Path) -> Self {
        Self {
            path: normalise(path),
            entry: FileKind::File,
            link: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FileKind {
    File,
    Folder,
    Missing,
}

/// Asks the disk about each path once, and keeps wildcards and walks within one action's limits.
pub(super) struct Remembering<'a> {
    disk: &'a dyn Disk,
    resolved: RefCell<HashMap<OsString, Option<Resolved>>>,
    wildcards: Cell<usize>,
    visited: Cell<usize>,
}

impl<'a> Remembering<'a> {
    pub(super) fn new(disk: &'a dyn Disk) -> Self {
        Self {
            disk,
            resolved: RefCell::default(),
            wildcards: Cell::new(0),
            visited: Cell::new(0),
        }
    }

    pub(super) fn resolve(&self, path: &Path) -> Option<Resolved> {
        self.resolved
            .borrow_mut()
            .entry(path.into())
            .or_insert_with(|| self.disk.resolve(path))
            .clone()
    }

    pub(super) fn expand(&self, folder: &Path, pattern: &str) -> Option<Vec<String>> {
        self.wildcards.set(self.wildcards.get() + 1);
        (self.wildcards.get() <= MAX_WILDCARDS).then(|| self.disk.expand(folder, pattern))?
    }

    /// Unlike [`Self::resolve`], a recording takes a file that it does not know of to be missing.
    pub(super) fn holds(&self, folder: &Path, name: &str) -> bool {
        self.disk
            .expand(folder, name)
            .is_none_or(|found| !found.is_empty())
    }

    pub(super) fn search(&self, search: &Search, wanted: &mut dyn FnMut(&Met) -> bool) -> Found {
        // To start a walk costs about as much as this many entries.
        const START: usize = 100;
        let Some(budget) = MAX_VISITED.checked_sub(self.visited.get() + START) else {
            return Found::default();
        };
        let found = self.disk.search(search, budget, wanted);
        self.visited
            .set(self.visited.get() + START + found.visited.unwrap_or(budget));
        found
    }
}

/// Removes `.` and `..` without looking at the disk.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = tidy.pop(),
            other => tidy.push(other),
        }
    }
    tidy
}

/// Whether `path` is one of `folders`, or lies below one. It goes by the names alone.
pub(crate) fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| below(path, folder).is_some())
}

/// As [`Path::strip_prefix`], which takes both paths apart. Most often their text alone tells.
pub(super) fn below<'p>(path: &'p Path, folder: &Path) -> Option<&'p Path> {
    let by_text = || {
        let rest = path.to_str()?.strip_prefix(folder.to_str()?)?;
        let rest = rest.strip_prefix(MAIN_SEPARATOR)?;
        let is_tidy =
            rest.starts_with(char::is_alphanumeric) && rest.ends_with(char::is_alphanumeric);
        (is_tidy && folder.is_absolute()).then(|| Path::new(rest))
    };
    by_text().or_else(|| path.strip_prefix(folder).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_lies_below_a_folder_is_spelt_as_the_standard_library_spells_it() {
        let marks = ["/", "\\", ".", "a", ""];
        let spelling = |pick: usize| {
            [1, 5, 25, 125, 625]
                .map(|digit| marks[pick / digit % 5])
                .concat()
        };
        let root = if cfg!(windows) { r"C:\" } else { "/" };
        for (start, pick) in ["", root]
            .into_iter()
            .flat_map(|start| (0..5usize.pow(5)).map(move |pick| (start, pick)))
        {
            let text = format!("{start}{}", spelling(pick));
            for cut in 0..=text.len() {
                let (path, folder) = (Path::new(&text), Path::new(&text[..cut]));
                assert_eq!(
                    below(path, folder).map(Path::as_os_str),
                    path.strip_prefix(folder).ok().map(Path::as_os_str),
                    "{path:?} below {folder:?}"
                );
            }
        }
    }
}
