//! The path rules of one list, compiled so that their number hardly matters.

use std::path::{Path, PathBuf};

use globset::{GlobSet, GlobSetBuilder};
use indexmap::IndexMap;

use super::disk::below;
use super::path_pattern::{Access, Anchor, fold};
use super::slashes::{from_root, slashed};
use super::{Rule, Workspace};

#[derive(Clone, Debug)]
pub(super) struct PathIndex(Vec<Globs>);

#[derive(Clone, Debug)]
struct Globs {
    access: Access,
    anchor: Anchor,
    base: Option<PathBuf>,
    /// `None` if it is too large to compile.
    set: Option<GlobSet>,
    /// For each glob, the position of its rule.
    rules: Vec<usize>,
}

impl PathIndex {
    pub(super) fn new(all: &[Rule], positions: &[usize]) -> Self {
        let mut groups = IndexMap::<_, (GlobSetBuilder, Vec<usize>)>::new();
        for &position in positions {
            let rule = &all[position];
            let Some(pattern) = rule.path() else { continue };
            for (anchor, glob) in &pattern.globs {
                let group = groups.entry((pattern.access, *anchor, rule.base.clone()));
                let (builder, rules) = group.or_insert_with(|| (GlobSetBuilder::new(), Vec::new()));
                builder.add(glob.clone());
                rules.push(position);
            }
        }
        let mut compiled = Vec::new();
        for ((access, anchor, base), (builder, rules)) in groups {
            compiled.push(Globs {
                access,
                anchor,
                base,
                set: builder.build().ok(),
                rules,
            });
        }
        Self(compiled)
    }

    /// The first rule that matches `path`, and that no exception of its own file takes it out of.
    pub(super) fn find<'r>(
        &self,
        all: &'r [Rule],
        access: Access,
        path: &Path,
        workspace: &Workspace,
        counts: &dyn Fn(&Rule) -> bool,
    ) -> Option<&'r Rule> {
        let mut hits: Vec<usize> = Vec::new();
        for globs in self.0.iter().filter(|globs| globs.access == access) {
            let tightens = all[globs.rules[0]].list.tightens();
            let Some(set) = &globs.set else {
                // In doubt, only what stops an action counts.
                hits.extend(
                    globs
                        .rules
                        .iter()
                        .filter(|at| all[**at].is_exception() != tightens),
                );
                continue;
            };
            for rest in globs.remainders(path, workspace) {
                let matched = set.matches(&*fold(slashed(rest).trim_start_matches('/'), tightens));
                hits.extend(matched.into_iter().map(|hit| globs.rules[hit]));
            }
        }
        hits.sort_unstable();
        let exceptions: Vec<&Rule> = hits
            .iter()
            .map(|at| &all[*at])
            .filter(|rule| rule.is_exception())
            .collect();
        let mut rules = hits.iter().map(|at| &all[*at]);
        rules.find(|rule| {
            !rule.is_exception()
                && !exceptions.iter().any(|exception| exception.narrows(rule))
                && counts(rule)
        })
    }
}

impl Globs {
    /// `path` from each folder where these globs start.
    fn remainders<'p>(&self, path: &'p Path, workspace: &Workspace) -> Vec<&'p Path> {
        // A path that could not be located is tried as it is written.
        if path.is_relative() || self.anchor == Anchor::Root {
            return vec![path];
        }

        if self.anchor == Anchor::Anywhere {
            let folders = workspace.folders().chain(self.base.as_deref());
            let rests = folders.filter_map(|folder| below(path, folder));
            return vec![
                rests
                    .max_by_key(|rest| rest.as_os_str().len())
                    .unwrap_or(path),
            ];
        }
        let mut remainders: Vec<&Path> = starts(self.anchor, self.base.as_deref(), workspace)
            .into_iter()
            .filter_map(|start| below(path, start))
            .collect();
        remainders.dedup();
        remainders
    }
}

/// The folders and files that hold all that `rule` matches from a fixed start. With each comes
/// whether the rule names it, and does not merely start there.
pub(super) fn stems(rule: &Rule, workspace: &Workspace) -> Vec<(PathBuf, bool)> {
    let mut stems = Vec::new();
    for (anchor, stem) in rule.path().iter().flat_map(|pattern| &pattern.stems) {
        for start in starts(*anchor, rule.base.as_deref(), workspace) {
            let path = if *anchor == Anchor::Root {
                from_root(stem)
            } else {
                start.join(stem)
            };
            stems.push((path, !stem.is_empty()));
        }
    }
    stems
}

/// As deny and ask rules compare it.
pub(super) fn folded(path: &Path) -> PathBuf {
    fold(&slashed(path), true).into_owned().into()
}

/// The folders where a pattern starts.
fn starts<'a>(anchor: Anchor, base: Option<&'a Path>, workspace: &'a Workspace) -> Vec<&'a Path> {
    match (anchor, base) {
        (Anchor::Root, _) => vec![Path::new("/")],
        (Anchor::Home, _) => vec![&workspace.landmarks.home],
        (Anchor::Start | Anchor::Anywhere, Some(base)) => vec![base],
        (Anchor::Start | Anchor::Anywhere, None) => workspace.folders().collect(),
    }
}
