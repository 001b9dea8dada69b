//! A set of rules, indexed so that its size hardly matters.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::path_index::PathIndex;
use super::path_pattern::Access;
use super::pattern::Pattern;
use super::{List, Rule, Workspace};
use crate::text;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Rule>", into = "Vec<Rule>")]
pub(crate) struct Rules {
    all: Vec<Rule>,
    /// One for each [`List`].
    indexes: [Index; 6],
}

/// Positions in `all`.
#[derive(Clone, Debug, Default)]
struct Index {
    /// By program; under the empty name if that may be any.
    commands: HashMap<String, Vec<usize>>,
    paths: Vec<usize>,
    others: Vec<usize>,
    globs: OnceLock<PathIndex>,
}

impl From<Vec<Rule>> for Rules {
    fn from(all: Vec<Rule>) -> Self {
        let mut indexes: [Index; 6] = Default::default();
        for (position, rule) in all.iter().enumerate() {
            let index = &mut indexes[rule.list as usize];
            for pattern in rule.patterns() {
                let positions = match pattern {
                    Pattern::Command(command) => index.commands.entry(command.key()).or_default(),
                    Pattern::Typed(_) => index.commands.entry(String::new()).or_default(),
                    Pattern::Path(_) => &mut index.paths,
                    _ => &mut index.others,
                };
                if positions.last() != Some(&position) {
                    positions.push(position);
                }
            }
        }
        Self { all, indexes }
    }
}

impl From<Rules> for Vec<Rule> {
    fn from(rules: Rules) -> Self {
        rules.all
    }
}

impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        self.all == other.all
    }
}

impl Rules {
    pub(crate) fn all(&self) -> &[Rule] {
        &self.all
    }

    pub(crate) fn with(&self, more: impl IntoIterator<Item = Rule>) -> Self {
        self.all
            .iter()
            .cloned()
            .chain(more)
            .collect::<Vec<_>>()
            .into()
    }

    /// A sentence for each rule that may not do what its author thinks.
    pub(crate) fn flaws(&self) -> impl Iterator<Item = String> {
        self.all
            .iter()
            .filter(|rule| rule.list != List::Exception)
            .filter_map(|rule| {
                let is_idle = rule.is_exception()
                    && !self.for_paths(rule.list).any(|other| rule.narrows(other));
                let idle = is_idle.then_some(
                    "changes nothing, since no rule of its own list and file has paths to take out",
                );
                Some(text::sentence(&format!("{rule} {}", rule.flaw().or(idle)?)))
            })
    }

    /// Whether some deny or ask rule could be about a command that cannot be seen.
    pub(crate) fn restricts_commands(&self) -> bool {
        [List::Deny, List::Ask].into_iter().any(|list| {
            !self.indexes[list as usize].commands.is_empty()
                || self.for_paths(list).any(|rule| !rule.is_exception())
        })
    }

    /// The rules that may be about one of these programs.
    pub(super) fn for_commands(
        &self,
        list: List,
        programs: &[String],
    ) -> impl Iterator<Item = (&Rule, &Pattern)> + use<'_> {
        let index = &self.indexes[list as usize].commands;
        let keys = programs.iter().map(String::as_str).chain([""]);
        let groups: Vec<&Vec<usize>> = keys.filter_map(|key| index.get(key)).collect();
        self.with_patterns(groups.into_iter().flatten())
    }

    /// The rules that are about neither one command nor paths.
    pub(super) fn for_others(&self, list: List) -> impl Iterator<Item = (&Rule, &Pattern)> {
        self.with_patterns(self.indexes[list as usize].others.iter())
    }

    pub(super) fn for_paths(&self, list: List) -> impl Iterator<Item = &Rule> {
        self.indexes[list as usize]
            .paths
            .iter()
            .map(|position| &self.all[*position])
    }

    pub(super) fn for_path(
        &self,
        list: List,
        access: Access,
        path: &Path,
        workspace: &Workspace,
        counts: &dyn Fn(&Rule) -> bool,
    ) -> Option<&Rule> {
        let index = &self.indexes[list as usize];
        let globs = index
            .globs
            .get_or_init(|| PathIndex::new(&self.all, &index.paths));
        globs.find(&self.all, access, path, workspace, counts)
    }

    /// The deny or ask rule against this use of `path`, or of its twin in the session's checkout.
    pub(super) fn stopping(
        &self,
        list: List,
        access: Access,
        path: &Path,
        workspace: &Workspace,
    ) -> Option<&Rule> {
        if self.indexes[list as usize].paths.is_empty() {
            return None;
        }
        let of_path = |path: &Path| {
            accesses(list, access).find_map(|access| {
                let holds = |rule: &Rule| {
                    let overrules = |exception: &Rule| exception.outranks(rule);
                    self.for_path(List::Exception, access, path, workspace, &overrules)
                        .is_none()
                };
                self.for_path(list, access, path, workspace, &holds)
            })
        };
        of_path(path).or_else(|| of_path(&workspace.twin(path)?))
    }

    /// The deny or ask rules against this use of some path.
    pub(super) fn restricting(&self, list: List, access: Access) -> impl Iterator<Item = &Rule> {
        self.for_paths(list).filter(move |rule| {
            rule.path().is_some_and(|pattern| {
                !pattern.is_exception
                    && accesses(list, access).any(|access| access == pattern.access)
            })
        })
    }

    fn with_patterns<'r>(
        &'r self,
        positions: impl Iterator<Item = &'r usize>,
    ) -> impl Iterator<Item = (&'r Rule, &'r Pattern)> {
        let rules = positions.map(|position| &self.all[*position]);
        rules.flat_map(|rule| rule.patterns().iter().map(move |pattern| (rule, pattern)))
    }
}

/// What may not be read may not be overwritten either.
fn accesses(list: List, access: Access) -> impl Iterator<Item = Access> {
    let also_read = (list == List::Deny && access == Access::Edit).then_some(Access::Read);
    also_read.into_iter().chain([access])
}
