//! One program's walk, and the pieces of a command that most walks are made of.

use crate::policy::search::Filter;
use crate::policy::sweep::Dialect;
use crate::shell::{Argv, Word, WordKind};

pub(in crate::policy) struct Walker {
    pub(in crate::policy) folders: Vec<Word>,
    pub(in crate::policy) filter: Filter,
    pub(in crate::policy) dialect: Option<Dialect>,
    /// Its globs start in the working folder, and not in the one that is walked.
    pub(in crate::policy) globs_start_here: bool,
    /// Folders that do not exist are revisions, of which it takes all below the working folder.
    pub(in crate::policy) takes_revisions: bool,
}

impl Walker {
    pub(super) fn new(folders: Vec<Word>, filter: Filter, dialect: Option<Dialect>) -> Self {
        Self {
            folders,
            filter,
            dialect,
            globs_start_here: false,
            takes_revisions: false,
        }
    }

    /// The files that another program gets at, once it is handed the paths of this walk.
    pub(in crate::policy) fn for_another(&self, goes_inside: bool) -> Self {
        let mut filter = self.filter.clone();
        if goes_inside {
            let taken = filter
                .globs
                .iter()
                .filter(|glob| !glob.starts_with('!') && !glob.ends_with('/') && *glob != "*");
            let inside: Vec<String> = taken.map(|name| format!("**/{name}/**")).collect();
            filter
                .globs
                .retain(|glob| !glob.starts_with('!') || glob.ends_with('/'));
            filter.globs.extend(inside);
            filter.max_depth = None;
        }
        Self {
            globs_start_here: self.globs_start_here,
            takes_revisions: self.takes_revisions,
            ..Self::new(self.folders.clone(), filter, None)
        }
    }
}

pub(super) fn folders(argv: &Argv<'_>) -> Vec<Word> {
    or_here(
        argv.own_operands()
            .map(|operand| operand.word.clone())
            .collect(),
    )
}

pub(super) fn or_here(folders: Vec<Word>) -> Vec<Word> {
    if folders.is_empty() {
        vec![Word::literal(".")]
    } else {
        folders
    }
}

/// A filter that is not known is taken as the widest that it could be.
pub(super) fn include(value: &Word) -> String {
    let is_plain = value.kind == WordKind::Literal
        && !value.text.starts_with(['!', '#'])
        && !value.text.contains('/');
    if is_plain {
        value.text.clone()
    } else {
        "*".into()
    }
}

/// For programs whose patterns have no braces. One with a slash leaves nothing out here.
pub(super) fn exclude(value: &Word, suffix: &str) -> Option<String> {
    let name = value.text.trim_end_matches('/');
    (value.kind == WordKind::Literal && !name.contains(['{', '/']))
        .then(|| format!("!{name}{suffix}"))
}

/// Leaves out files alone, so a folder of that name is still walked.
pub(super) fn exclude_files(value: &Word) -> Vec<String> {
    exclude(value, "").map_or(Vec::new(), |glob| {
        let folder = format!("{}/", &glob[1..]);
        vec![glob, folder]
    })
}

pub(super) fn depth(argv: &Argv<'_>, option: &str) -> Option<usize> {
    argv.values(option).last()??.text.parse().ok()
}
