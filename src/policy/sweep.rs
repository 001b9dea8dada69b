//! A walk that a part makes, what it meets, and how to tell its program to leave that out.

use std::path::PathBuf;

use super::Rule;
use super::path_pattern::Access;
use super::search::Search;
use crate::text::code;

#[derive(Debug)]
pub(super) struct Sweep {
    pub(super) search: Search,
    pub(super) access: Access,
    /// `None` where the gate knows only roughly which files it takes.
    pub(super) dialect: Option<Dialect>,
    /// A file for each name that would have to be left out, with the rule against it.
    pub(super) meets: Vec<(PathBuf, Obstacle, Rule)>,
    /// A rule that the files which the gate did not get to might match.
    pub(super) unchecked: Option<Rule>,
}

impl Sweep {
    pub(super) fn new(search: Search, access: Access, dialect: Option<Dialect>) -> Self {
        Self {
            search,
            access,
            dialect,
            meets: Vec::new(),
            unchecked: None,
        }
    }
}

/// How a program is told to leave files out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    Grep,
    Ripgrep,
    Git,
    /// tar, rsync and diff.
    Exclude,
    Tool,
}

/// A name to leave out, and whether it is a folder's.
pub(super) type Obstacle = (String, bool);

impl Dialect {
    /// What to change so that it passes, in Markdown.
    pub(super) fn exclusion<'o>(self, obstacles: impl Iterator<Item = &'o Obstacle>) -> String {
        let quote = |text: String| crate::shell::quote(&[text]);
        let spell = |(name, is_folder): &Obstacle| match self {
            Self::Grep if *is_folder => quote(format!("--exclude-dir={name}")),
            Self::Grep | Self::Exclude => quote(format!("--exclude={name}")),
            Self::Ripgrep => format!("-g {}", quote(format!("!{name}"))),
            Self::Git if *is_folder => quote(format!(":(exclude,glob)**/{name}/**")),
            Self::Git => quote(format!(":(exclude,glob)**/{name}")),
            Self::Tool => name.clone(),
        };
        let spelt: Vec<String> = obstacles.map(spell).collect();
        match self {
            Self::Tool if spelt.len() == 1 => format!(
                "a narrower path, or the glob {}",
                code(&format!("!{}", spelt[0]))
            ),
            Self::Tool => format!(
                "a narrower path, or the glob {}",
                code(&format!("!{{{}}}", spelt.join(",")))
            ),
            Self::Git => format!("the pathspec {}", code(&spelt.join(" "))),
            _ => code(&spelt.join(" ")),
        }
    }
}
