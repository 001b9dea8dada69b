//! A command line as its program reads it.

use crate::shell::Word;

#[derive(Debug, Default)]
pub(super) struct Operands {
    pub(super) reads: Vec<Word>,
    pub(super) writes: Vec<Word>,
    /// Set if it reads somewhere else, to the words that say what kind of read it is.
    pub(super) remote: Option<Vec<String>>,
    /// The names of files with which a project can put a program of its own in its place.
    pub(super) unless_file: &'static str,
}

/// A command line, split by a program's own flags.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub(super) flags: Vec<(String, Option<String>)>,
    pub(super) operands: Vec<&'a Word>,
}

impl Arguments<'_> {
    pub(super) fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| listed(names, flag))
    }

    /// What is given to each use of these options.
    pub(super) fn values<'s>(&'s self, names: &'s str) -> impl Iterator<Item = Option<&'s str>> {
        let given = self
            .flags
            .iter()
            .filter(move |(flag, _)| listed(names, flag));
        given.map(|(_, value)| value.as_deref())
    }
}

pub(super) fn listed(names: &str, flag: &str) -> bool {
    names.split_whitespace().any(|name| name == flag)
}
