//! What another process was started with, as far as `/proc` tells. In doubt it has everything.

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) struct OtherProcess {
    pub(crate) command: Vec<String>,
    folder: PathBuf,
    environment: Vec<String>,
}

impl OtherProcess {
    /// `folder` is its entry in `/proc`.
    #[cfg(unix)]
    pub(super) fn at(folder: PathBuf) -> Self {
        let words = |file: &str| {
            let bytes = fs::read(folder.join(file)).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            text.split_terminator('\0').map(str::to_owned).collect()
        };
        Self {
            command: words("cmdline"),
            environment: words("environ"),
            folder,
        }
    }

    pub(crate) fn has_variable(&self, name: &str) -> bool {
        let is_hidden = self.command.is_empty() || fs::read(self.folder.join("environ")).is_err();
        self.variable(name).is_some() || is_hidden
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let mut entries = self.environment.iter();
        entries.find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    }

    pub(crate) fn can_see(&self, path: &Path) -> bool {
        let root = self.folder.join("root");
        let inside = root.join(path.strip_prefix("/").unwrap_or(path));
        !matches!(inside.try_exists(), Ok(false)) || !root.exists()
    }
}
