//! What is known of each program's command line. `usage/README.md` explains the data.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer};

macro_rules! tables {
    ($($name:literal),*) => { [$(include_str!(concat!("usage/", $name, ".toml"))),*] };
}

const TABLES: [&str; 5] = tables!["wrappers", "files", "git", "languages", "cloud"];

static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::load);

/// One program, or one of its subcommands.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Usage {
    also: Names,
    alike: Names,
    pub(super) means: Names,
    pub(super) means_with: Names,

    pub(super) flags: Names,
    pub(super) valued: Names,
    pub(super) reads: Names,
    pub(super) writes: Names,
    pub(super) mounts: Names,
    pub(super) uploads: Names,
    pub(super) folder: Names,
    pub(super) line: Names,
    pub(super) runs: Names,
    pub(super) line_from: Names,
    pub(super) same: Names,
    pub(super) operand_means: Names,
    pub(super) single_dash: bool,
    pub(super) leading_options: bool,
    pub(super) plus_options: bool,
    pub(super) bare_options: bool,

    pub(super) operands: Option<Role>,
    pub(super) skips: usize,
    pub(super) instead_of_first: Names,
    pub(super) written_with: Names,
    pub(super) named_with: Names,
    pub(super) recursive: bool,
    pub(super) recursive_with: Names,
    pub(super) fills_folder_with: Names,
    pub(super) mirrors_with: Names,
    pub(super) remotes: bool,
    pub(super) patches: bool,
    pub(super) any_order: bool,
    pub(super) reach: Relation,
    pub(super) vouches: bool,
    pub(super) must_be_named: Names,

    /// Each line, with what it is found to do.
    pub(crate) examples: HashMap<String, String>,
}

/// What a program does with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    /// They are no paths, or it does nothing to the files.
    Named,
    /// Any of them may be a path that is read.
    Guessed,
    /// Any of them may be a path that is read or written.
    GuessedWritten,
    Read,
    Written,
    Removed,
    Copied,
    Moved,
    Linked,
    /// The first is a program's source, and the others are that program's.
    Script,
    /// The first is written, and the others are read whole.
    Archived,
    /// The first is read, and the others are written.
    Converted,
    /// `if=PATH` is read, and `of=PATH` is written.
    Keyed,
    /// Each is a line for a shell.
    Lines,
    Run,
    RunAfterDashes,
}

/// How a command that a program starts stands to that program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Relation {
    #[default]
    Here,
    /// It gets more operands, from the input or from a walk.
    Fed,
    /// It runs in a container or on another machine, so its paths are not this one's.
    Elsewhere,
}

/// Words, written as one text.
#[derive(Default)]
pub(super) struct Names(String);

impl Names {
    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.iter().any(|listed| listed == name)
    }

    /// Of words like `from=to`.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter_map(|pair| pair.split_once('='))
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self)
    }
}

struct Catalog {
    usages: Vec<Usage>,
    /// By a path such as `git push`: the usual spelling of its last word, and its usage.
    paths: HashMap<String, (String, usize)>,
}

impl Catalog {
    fn load() -> Self {
        let mut catalog = Self {
            usages: Vec::new(),
            paths: HashMap::new(),
        };
        for table in TABLES {
            let entries: HashMap<String, Usage> =
                toml::from_str(table).expect("a test reads every table");
            for (path, usage) in entries {
                catalog.add(&path, usage);
            }
        }
        catalog
    }

    fn add(&mut self, path: &str, usage: Usage) {
        let (parents, name) = path.split_at(path.rfind(' ').map_or(0, |at| at + 1));
        let aliases = usage.also.iter().map(|alias| (alias, name));
        let others = usage.alike.iter().map(|other| (other, other));
        for (word, usual) in aliases.chain(others).chain([(name, name)]) {
            let entry = (usual.to_owned(), self.usages.len());
            let earlier = self.paths.insert(format!("{parents}{word}"), entry);
            debug_assert!(earlier.is_none(), "{parents}{word} is listed twice");
        }
        self.usages.push(usage);
    }
}

/// The usual spelling of the last word of `path`, and its usage.
pub(super) fn find(path: &str) -> Option<(&'static str, &'static Usage)> {
    let (usual, index) = CATALOG.paths.get(path)?;
    Some((usual, &CATALOG.usages[*index]))
}

#[cfg(test)]
pub(crate) fn all_usages() -> &'static [Usage] {
    &CATALOG.usages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_program_has_an_example() {
        let programs = CATALOG.paths.iter().filter(|(path, _)| !path.contains(' '));
        for (name, (_, index)) in programs {
            assert!(!CATALOG.usages[*index].examples.is_empty(), "{name}");
        }
    }
}
