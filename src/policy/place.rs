//! One path of an action, and what is known of it where it cannot be located.

use std::path::{Path, PathBuf};

use super::FileKind;
use super::slashes::slashed;

/// In the text of a path that is not located, these start what is not known.
const OPEN: [char; 6] = ['$', '`', '*', '?', '[', '{'];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    /// Absolute and tidy, but with its symlinks. As written, if it cannot be known.
    pub(super) named: PathBuf,
    pub(super) real: Option<PathBuf>,
    pub(super) entry: FileKind,
    /// Where its last name lies, if that is a symlink.
    pub(super) link: Option<PathBuf>,
    /// Not even its last name says anything.
    pub(super) is_any: bool,
}

impl Place {
    pub(super) fn unknown(text: impl Into<PathBuf>) -> Self {
        Self {
            named: text.into(),
            real: None,
            entry: FileKind::File,
            link: None,
            is_any: false,
        }
    }

    pub(super) fn any(text: impl Into<PathBuf>) -> Self {
        Self {
            is_any: true,
            ..Self::unknown(text)
        }
    }

    pub(super) fn at(path: PathBuf) -> Self {
        Self {
            real: Some(path.clone()),
            ..Self::unknown(path)
        }
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = &Path> {
        let others = [&self.real, &self.link].into_iter().flatten();
        std::iter::once(&self.named)
            .chain(others.filter(|other| **other != self.named))
            .map(PathBuf::as_path)
    }

    pub(super) fn exists(&self) -> bool {
        self.real.is_some() && self.entry != FileKind::Missing
    }

    /// Whether it may be some other path than it seems. Most of `/proc` leads nowhere else.
    pub(super) fn is_adrift(&self) -> bool {
        let leads_out = |name: &std::ffi::OsStr| {
            ["root", "cwd", "fd", "exe", "map_files"]
                .iter()
                .any(|link| name == *link)
        };
        let stays_in_proc = || {
            self.named.starts_with("/proc")
                && !self.named.iter().any(leads_out)
                && self.last_name().is_some()
        };
        self.real.is_none() && !stays_in_proc()
    }

    /// The name of the file, if that much is known.
    pub(super) fn last_name(&self) -> Option<&str> {
        self.named
            .file_name()?
            .to_str()
            .filter(|name| !self.is_any && !name.contains(OPEN))
    }

    /// Whether it is `folder`, or could be once its expansions are known.
    pub(super) fn could_be(&self, folder: &Path) -> bool {
        if self.real.is_some() {
            return self.spellings().any(|path| path == folder);
        }
        let text = slashed(&self.named);
        let text = text.trim_end_matches('/');
        let start = text
            .split(OPEN)
            .next()
            .filter(|_| self.named.is_absolute())
            .unwrap_or_default();
        let name = text.rsplit('/').next().unwrap_or_default();
        let end = match name.rfind(['*', '?', ']', '}']) {
            _ if name.contains(['$', '`', '~']) || [".", ".."].contains(&name) => "",
            Some(at) => &name[at + 1..],
            None => name,
        };
        let folder = slashed(folder);
        text.contains("..") || (format!("{folder}/").starts_with(start) && folder.ends_with(end))
    }
}
