//! A set of rules, indexed so that its size hardly matters.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use globset::{GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use super::part::{Nature, Part, Subject};
use super::rule::{Anchor, CommandPattern, GAP, Pattern};
use super::workspace::Place;
use super::{List, Rule, Workspace};
use crate::text::matches_wildcard;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Rule>", into = "Vec<Rule>")]
pub(crate) struct Rules {
    all: Vec<Rule>,
    /// One for each [`List`].
    indexes: [Index; 4],
}

/// Positions in `all`.
#[derive(Clone, Debug, Default)]
struct Index {
    /// By first word; under the empty word if that holds a wildcard.
    commands: HashMap<String, Vec<usize>>,
    names: Vec<usize>,
    paths: Vec<usize>,
    globs: OnceCell<Vec<Globs>>,
}

#[derive(Clone, Debug)]
struct Globs {
    access: Access,
    anchor: Anchor,
    /// `None` if it is too large to compile.
    set: Option<GlobSet>,
    rules: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Access {
    Read,
    Edit,
}

impl From<Vec<Rule>> for Rules {
    fn from(all: Vec<Rule>) -> Self {
        let mut indexes: [Index; 4] = Default::default();
        for (position, rule) in all.iter().enumerate() {
            let index = &mut indexes[rule.list as usize];
            match &rule.pattern {
                Pattern::Command(pattern) => {
                    let key = Some(first_word(&pattern.words))
                        .filter(|word| !word.contains('*'))
                        .unwrap_or_default();
                    index
                        .commands
                        .entry(key.to_owned())
                        .or_default()
                        .push(position);
                }
                Pattern::Name(_) => index.names.push(position),
                Pattern::Read(_) | Pattern::Edit(_) => index.paths.push(position),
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

fn first_word(words: &str) -> &str {
    words.split(GAP).next().unwrap_or_default()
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

    pub(super) fn restricts_commands(&self) -> bool {
        [List::Deny, List::Ask]
            .iter()
            .any(|list| !self.indexes[*list as usize].commands.is_empty())
    }

    /// The deny or ask rule that `part` runs into, looking through every wrapper and at every path.
    pub(super) fn catching(&self, list: List, part: &Part, workspace: &Workspace) -> Option<&Rule> {
        let by_subject = match &part.subject {
            Subject::Command(command) => command.forms.iter().find_map(|form| {
                self.command(list, &form.words, |pattern| pattern.matches(&form.words))
            }),
            Subject::Name(name) => self.name(list, name),
            Subject::Files => None,
        };
        let by_path = |access, place: &Place| {
            place
                .spellings()
                .find_map(|path| self.path(list, access, path, workspace))
        };
        // What may not be read may not be overwritten either.
        let also_read = if list == List::Deny {
            &part.writes[..]
        } else {
            &[]
        };
        let read = part.reads.iter().chain(also_read);
        by_subject
            .or_else(|| part.aliases.iter().find_map(|alias| self.name(list, alias)))
            .or_else(|| {
                read.chain(&part.mentions)
                    .find_map(|place| by_path(Access::Read, place))
            })
            .or_else(|| {
                part.writes
                    .iter()
                    .chain(&part.mentions)
                    .find_map(|place| by_path(Access::Edit, place))
            })
    }

    /// A deny or ask rule that `part` would run into if its expansions fell that way.
    pub(super) fn possibly_catching(&self, part: &Part) -> Option<&Rule> {
        let Subject::Command(command) = &part.subject else {
            return None;
        };
        command
            .forms
            .iter()
            .filter_map(|form| form.known.as_ref())
            .find_map(|known| {
                let could_match =
                    |list| self.command(list, known, |pattern| pattern.could_follow(known));
                could_match(List::Deny).or_else(|| could_match(List::Ask))
            })
    }

    /// The allow or `read_only` rule that names `part` just as it is written.
    pub(super) fn naming(&self, list: List, part: &Part) -> Option<&Rule> {
        match &part.subject {
            Subject::Command(command) => self.command(list, &command.exact, |pattern| {
                pattern.assignments == command.assignments && pattern.matches(&command.exact)
            }),
            Subject::Name(name) => self.name(list, name),
            Subject::Files => None,
        }
    }

    /// The `read_only` rule that vouches for a part which the gate cannot prove harmless by itself.
    pub(super) fn vouching(&self, part: &Part) -> Option<&Rule> {
        let is_open = matches!(part.nature, Nature::Unproved | Nature::Other);
        if !is_open || part.is_guessed || !part.writes.is_empty() {
            return None;
        }
        self.naming(List::ReadOnly, part)
    }

    pub(super) fn allowing(
        &self,
        access: Access,
        place: &Place,
        workspace: &Workspace,
    ) -> Option<&Rule> {
        self.path(List::Allow, access, place.real.as_ref()?, workspace)
    }

    fn command(
        &self,
        list: List,
        words: &str,
        test: impl Fn(&CommandPattern) -> bool,
    ) -> Option<&Rule> {
        let index = &self.indexes[list as usize].commands;
        let candidates = [first_word(words), ""]
            .into_iter()
            .filter_map(|key| index.get(key))
            .flatten();
        candidates
            .map(|position| &self.all[*position])
            .find(|rule| matches!(&rule.pattern, Pattern::Command(p) if test(p)))
    }

    fn name(&self, list: List, name: &str) -> Option<&Rule> {
        // Agents differ in the case and punctuation that they keep of a tool's name.
        let fold = |text: &str| {
            if list.tightens() {
                text.to_lowercase().replace(['-', '.'], "_")
            } else {
                text.into()
            }
        };
        let name = fold(name);
        let is_match = |rule: &&Rule| match &rule.pattern {
            Pattern::Name(patterns) => patterns
                .iter()
                .any(|pattern| matches_wildcard(&fold(pattern), &name)),
            _ => false,
        };
        let positions = self.indexes[list as usize].names.iter();
        positions
            .map(|position| &self.all[*position])
            .find(is_match)
    }

    fn path(
        &self,
        list: List,
        access: Access,
        path: &Path,
        workspace: &Workspace,
    ) -> Option<&Rule> {
        let index = &self.indexes[list as usize];
        let all_globs = index.globs.get_or_init(|| self.compile(&index.paths));
        let position = all_globs
            .iter()
            .filter(|globs| globs.access == access)
            .find_map(|globs| {
                let Some(set) = &globs.set else {
                    return if list.tightens() {
                        globs.rules.first().copied()
                    } else {
                        None
                    };
                };
                let below = |base: &Path| {
                    set.matches(path.strip_prefix(base).ok()?)
                        .first()
                        .map(|hit| globs.rules[*hit])
                };
                match globs.anchor {
                    Anchor::Workspace => workspace
                        .roots
                        .iter()
                        .chain([&workspace.cwd])
                        .find_map(|root| below(root)),
                    Anchor::Home => below(&workspace.landmarks.home),
                    Anchor::Root => below(path.ancestors().last()?),
                }
            });
        Some(&self.all[position?])
    }

    fn compile(&self, positions: &[usize]) -> Vec<Globs> {
        let mut groups = indexmap::IndexMap::<_, (GlobSetBuilder, Vec<usize>)>::new();
        for &position in positions {
            let (access, globs) = match &self.all[position].pattern {
                Pattern::Read(globs) => (Access::Read, globs),
                Pattern::Edit(globs) => (Access::Edit, globs),
                Pattern::Command(_) | Pattern::Name(_) => continue,
            };
            for (anchor, glob) in globs {
                let (builder, rules) = groups
                    .entry((access, *anchor))
                    .or_insert_with(|| (GlobSetBuilder::new(), Vec::new()));
                builder.add(glob.clone());
                rules.push(position);
            }
        }
        let finish = |((access, anchor), (builder, rules)): (_, (GlobSetBuilder, _))| Globs {
            access,
            anchor,
            set: builder.build().ok(),
            rules,
        };
        groups.into_iter().map(finish).collect()
    }
}
