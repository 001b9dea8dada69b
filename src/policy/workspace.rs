//! Where a path really leads, and whether that is inside the workspace or protected.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::text::matches_wildcard;

/// Files that make other programs run code, wherever they lie. Each agent adds its own.
const PROTECTED: &[&str] = &[
    ".git",
    ".gitconfig",
    ".config/git",
    ".githooks",
    ".husky",
    ".envrc",
    ".direnv",
    ".config/direnv",
    ".mcp.json",
    ".agents",
    ".ssh",
    // Editors.
    ".vscode",
    ".zed",
    ".config/zed",
    ".idea",
    ".jetbrains",
    ".cursor",
    ".windsurf",
    ".github/hooks",
    ".acpx",
    ".acpxrc.json",
    ".nvim.lua",
    ".nvimrc",
    ".exrc",
    ".vimrc",
    ".config/nvim",
    ".dir-locals.el",
    ".emacs",
    ".emacs.d",
    ".config/emacs",
    ".config/toad",
    // Shell start-up.
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".zlogin",
    ".zlogout",
    ".config/fish",
    ".config/nushell",
    ".cshrc",
    ".tcshrc",
    ".kshrc",
];

const MAX_WILDCARDS: usize = 32;

/// What policy may learn about the file system. Recorded, so that replay needs none.
pub(crate) trait Disk {
    /// Follows every symlink in an absolute path, dangling ones too. `None` for a loop.
    fn resolve(&self, path: &Path) -> Option<Resolved>;

    /// The paths that a shell would put for `pattern` in `folder`. `None` if there are too many to
    /// judge.
    fn expand(&self, folder: &Path, pattern: &str) -> Option<Vec<String>>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Resolved {
    pub(crate) path: PathBuf,
    pub(crate) entry: FileKind,
}

impl Resolved {
    /// The best guess without a disk.
    pub(crate) fn lexically(path: &Path) -> Self {
        Self {
            path: normalise(path),
            entry: FileKind::File,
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

/// Asks the disk about each thing once, and about only so many wildcards.
pub(super) struct Remembering<'a> {
    disk: &'a dyn Disk,
    resolved: RefCell<HashMap<OsString, Option<Resolved>>>,
    wildcards: Cell<usize>,
}

impl<'a> Remembering<'a> {
    pub(super) fn new(disk: &'a dyn Disk) -> Self {
        Self {
            disk,
            resolved: RefCell::default(),
            wildcards: Cell::new(0),
        }
    }
}

impl Disk for Remembering<'_> {
    fn resolve(&self, path: &Path) -> Option<Resolved> {
        self.resolved
            .borrow_mut()
            .entry(path.into())
            .or_insert_with(|| self.disk.resolve(path))
            .clone()
    }

    fn expand(&self, folder: &Path, pattern: &str) -> Option<Vec<String>> {
        self.wildcards.set(self.wildcards.get() + 1);
        (self.wildcards.get() <= MAX_WILDCARDS).then(|| self.disk.expand(folder, pattern))?
    }
}

/// The places that matter in every workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Landmarks {
    pub(crate) home: PathBuf,
    /// The gate's own config and state. Writing there asks even in yolo.
    pub(crate) own: Vec<PathBuf>,
    /// Where the running agent keeps its config.
    pub(crate) agent_home: Option<PathBuf>,
    /// Names, or runs of names, that agents read their config from.
    pub(crate) agent_files: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Workspace {
    /// As the editor spelt it.
    pub(crate) cwd: PathBuf,
    /// Resolved. None for a session that nobody announced.
    pub(crate) roots: Vec<PathBuf>,
    /// A pattern for the agent's plan file, below its home.
    pub(crate) plan_file: Option<String>,
    pub(crate) landmarks: std::rc::Rc<Landmarks>,
}

/// One path of an action.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    /// Absolute and tidy, but with its symlinks. As written, if it cannot be known.
    pub(super) named: PathBuf,
    pub(super) real: Option<PathBuf>,
    pub(super) entry: FileKind,
}

impl Place {
    pub(super) fn unknown(text: &str) -> Self {
        Self {
            named: text.into(),
            real: None,
            entry: FileKind::File,
        }
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(self.named.as_path())
            .chain(self.real.as_deref().filter(|real| *real != self.named))
    }
}

impl Workspace {
    /// Makes `path` absolute. A leading `~` is the home folder.
    pub(crate) fn absolute(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => self.landmarks.home.join(rest),
            Err(_) => self.cwd.join(path),
        }
    }

    /// As a person who works here would write it: from the session's folder, or else from the home
    /// folder.
    pub(crate) fn shown(&self, path: &Path) -> String {
        let below = |folder: &Path| folder.parent().and(path.strip_prefix(folder).ok());
        let from_cwd = [&self.cwd]
            .into_iter()
            .chain(self.roots.first())
            .find_map(|folder| below(folder));
        let shown = match (from_cwd, below(&self.landmarks.home)) {
            (Some(rest), _) if rest.as_os_str().is_empty() => ".".into(),
            (Some(rest), _) => rest.to_owned(),
            (None, Some(rest)) => Path::new("~").join(rest),
            (None, None) => path.to_owned(),
        };
        shown.to_string_lossy().into_owned()
    }

    /// Two places if `..` follows a symlink: the kernel and a tool that tidies paths first then
    /// disagree.
    pub(super) fn locate(&self, absolute: &Path, disk: &dyn Disk) -> Vec<Place> {
        let named = normalise(absolute);
        let place = |path: &Path| match disk.resolve(path).filter(|_| path.is_absolute()) {
            Some(Resolved { path, entry }) => Place {
                named: named.clone(),
                real: Some(path),
                entry,
            },
            None => Place::unknown(&named.to_string_lossy()),
        };
        let mut places = vec![place(absolute)];
        if absolute
            .components()
            .any(|component| component == Component::ParentDir)
        {
            places.push(place(&named));
            places.dedup();
        }
        places
    }

    pub(super) fn contains(&self, place: &Place) -> bool {
        place
            .real
            .as_ref()
            .is_some_and(|real| self.roots.iter().any(|root| real.starts_with(root)))
    }

    pub(super) fn is_plan_file(&self, place: &Place) -> bool {
        place
            .real
            .as_ref()
            .is_some_and(|real| self.has_plan_at(real))
    }

    /// Whether this resolved path is the agent's plan file.
    pub(crate) fn has_plan_at(&self, real: &Path) -> bool {
        let path = self
            .landmarks
            .agent_home
            .as_ref()
            .and_then(|home| real.strip_prefix(home).ok()?.to_str());
        path.zip(self.plan_file.as_ref())
            .is_some_and(|(path, pattern)| {
                path.split('/').count() == pattern.split('/').count()
                    && matches_wildcard(pattern, path)
            })
    }

    pub(super) fn is_gate_file(&self, place: &Place) -> bool {
        let is_own = |path: &Path| {
            self.landmarks
                .own
                .iter()
                .any(|own| lowercase(path).starts_with(lowercase(own)))
        };
        let may_be_own = place.real.is_none()
            && place
                .named
                .parent()
                .is_some_and(|folder| folder.iter().any(|name| name == "acp-gate"));
        may_be_own
            || place
                .spellings()
                .any(|path| is_own(path) || lowercase(path).ends_with(".acp-gate.toml"))
    }

    /// Whether moving or removing this folder would take the gate's files along.
    pub(super) fn holds_gate_file(&self, place: &Place) -> bool {
        let is_below_home = |path: &Path| !self.landmarks.home.starts_with(path);
        let holds = |path: &Path| self.landmarks.own.iter().any(|own| own.starts_with(path));
        place.spellings().any(|path| {
            holds(path) && is_below_home(path) && !self.roots.iter().any(|root| root == path)
        })
    }

    pub(super) fn is_protected(&self, place: &Place) -> bool {
        let names = || {
            PROTECTED
                .iter()
                .copied()
                .chain(self.landmarks.agent_files.iter().map(String::as_str))
        };
        let is_protected = |path: &Path| {
            // Only what lies below a root counts: a workspace may itself be inside, say, an agent's
            // folder.
            let root = self
                .roots
                .iter()
                .take(1)
                .chain([&self.cwd])
                .find(|root| path.starts_with(root));
            let below = root
                .and_then(|root| path.strip_prefix(root).ok())
                .unwrap_or(path);
            let below = format!(
                "/{}/",
                lowercase(below).to_string_lossy().replace('\\', "/")
            );
            let is_name = |name: &str| {
                below.match_indices(name).any(|(at, _)| {
                    below[..at].ends_with('/') && below[at + name.len()..].starts_with('/')
                })
            };
            let in_agent_home = self.landmarks.agent_home.as_ref().is_some_and(|home| {
                path.starts_with(home)
                    && !root.is_some_and(|root| root.starts_with(home) && root != home)
            });
            names().any(is_name)
                || below.ends_with(".code-workspace/")
                || in_agent_home
                || path == self.landmarks.home.join(".config")
        };
        !self.is_plan_file(place) && place.spellings().any(is_protected)
    }
}

fn lowercase(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

/// Removes `.` and `..` without looking at the disk.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = tidy.pop(),
            other => tidy.push(other),
        }
    }
    tidy
}
