//! Which files a confined command may not read or change.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::floor::CREDENTIALS;
use super::path_index::{self, folded};
use super::path_pattern::Access;
use super::place::Place;
use super::{Landmarks, List, Rules, Workspace, is_within};

/// Tools fill these with copies of other projects, and tests with repositories of their own.
const GENERATED: [&str; 6] = [
    "node_modules",
    "target",
    ".venv",
    "venv",
    ".tox",
    "site-packages",
];

/// Outside the workspace, a rule's wildcards are followed this many folders down.
const OUTSIDE_DEPTH: usize = 3;

/// From the least closed to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guard {
    Open,
    /// It cannot be changed.
    Fixed,
    /// It looks empty, so that a program which loads it by habit still runs.
    Blank,
    /// It cannot be read.
    Hidden,
}

/// All that the guards of one session depend on. It can go to another thread.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fence {
    rules: Rules,
    cwd: PathBuf,
    pub(crate) checkouts: Vec<PathBuf>,
    pub(crate) roots: Vec<PathBuf>,
    pub(crate) landmarks: Landmarks,
}

/// A fence, ready to be asked about many paths.
pub(crate) struct Warden<'f> {
    rules: &'f Rules,
    workspace: Workspace,
    /// For each rule, its path up to the first wildcard, folded, and how far below that to look.
    stems: Vec<(PathBuf, usize)>,
}

impl Fence {
    pub(crate) fn new(rules: &Rules, workspace: &Workspace) -> Self {
        let counts = [List::Deny, List::Ask, List::Exception];
        let of_paths = counts.into_iter().flat_map(|list| rules.for_paths(list));
        Self {
            rules: of_paths.cloned().collect::<Vec<_>>().into(),
            cwd: workspace.cwd.clone(),
            checkouts: workspace.checkouts.clone(),
            roots: workspace.roots.clone(),
            landmarks: (*workspace.landmarks).clone(),
        }
    }

    /// The guards whose paths are known without looking.
    pub(crate) fn standing(&self) -> impl Iterator<Item = (PathBuf, Guard)> {
        let credentials = CREDENTIALS
            .iter()
            .map(|name| self.landmarks.home.join(name));
        let own = self
            .landmarks
            .own
            .iter()
            .map(|path| (path.clone(), Guard::Fixed));
        credentials.map(|path| (path, Guard::Blank)).chain(own)
    }

    pub(crate) fn warden(&self) -> Warden<'_> {
        let workspace = Workspace {
            cwd: self.cwd.clone(),
            roots: self.roots.clone(),
            checkouts: self.checkouts.clone(),
            landmarks: Rc::new(self.landmarks.clone()),
            ..Workspace::default()
        };
        let mut stems = Vec::new();
        if !self.rules.all().is_empty() {
            stems.push((folded(&self.landmarks.home), 0));
        }
        for rule in self.rules.all() {
            for (stem, is_named) in path_index::stems(rule, &workspace) {
                stems.push((folded(&stem), if is_named { OUTSIDE_DEPTH } else { 0 }));
            }
        }
        Warden {
            rules: &self.rules,
            workspace,
            stems,
        }
    }
}

impl Warden<'_> {
    /// Of an entry of a folder whose own guard is `above`.
    pub(crate) fn guard(&self, path: &Path, is_folder: bool, above: Guard) -> Guard {
        let is_ruled = |access| {
            let stops = |list| self.rules.stopping(list, access, path, &self.workspace);
            stops(List::Deny).or_else(|| stops(List::Ask)).is_some()
        };
        if is_ruled(Access::Read) {
            return Guard::Hidden;
        }
        let is_protected = || {
            // A worktree's folder lies among protected ones, but what is in it does not.
            let is_among_fixed = above == Guard::Fixed;
            let place = Place::at(if is_folder && is_among_fixed {
                path.join("_")
            } else {
                path.to_owned()
            });
            (is_among_fixed || self.is_projects_own(path))
                && (self.workspace.is_protected(&place) || self.workspace.is_gate_file(&place))
        };
        if is_ruled(Access::Edit) || is_protected() {
            Guard::Fixed
        } else {
            Guard::Open
        }
    }

    pub(crate) fn is_in_workspace(&self, path: &Path) -> bool {
        is_within(path, &self.workspace.roots)
    }

    /// Whether it is in the workspace, and not among what tools have put there.
    pub(crate) fn is_projects_own(&self, path: &Path) -> bool {
        let mut below_roots = self
            .workspace
            .roots
            .iter()
            .filter_map(|root| path.strip_prefix(root).ok());
        below_roots.any(|below| {
            !below
                .iter()
                .any(|name| GENERATED.iter().any(|it| name == *it))
        })
    }

    /// Whether it may not be made either. A rule against reading alone does not say so: it may be
    /// the person who adds their `.env`.
    pub(crate) fn is_fixed(&self, path: &Path) -> bool {
        let mut rules = [List::Deny, List::Ask].into_iter().filter_map(|list| {
            self.rules
                .for_path(list, Access::Edit, path, &self.workspace, &|_| true)
        });
        let place = Place::at(path.to_owned());
        rules.next().is_some()
            || self.workspace.is_protected(&place)
            || self.workspace.is_gate_file(&place)
    }

    /// Whether a folder is worth looking into.
    pub(crate) fn may_hold_guards(&self, folder: &Path) -> bool {
        let mut roots = self.workspace.roots.iter();
        if self.is_in_workspace(folder) {
            return !folder.ends_with(".git/objects");
        }
        let lowered = folded(folder);
        let is_near = |(stem, depth): &(PathBuf, usize)| {
            stem.starts_with(&lowered)
                || lowered
                    .strip_prefix(stem)
                    .is_ok_and(|below| below.iter().count() <= *depth)
        };
        !self.stems.is_empty()
            && (roots.any(|root| root.starts_with(folder)) || self.stems.iter().any(is_near))
    }
}
