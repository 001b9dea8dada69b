//! The files that git's pathspecs choose.

use std::sync::LazyLock;

use regex::Regex;

use super::walker::{Walker, or_here};
use crate::policy::search::{Filter, Ignores};
use crate::policy::sweep::Dialect;
use crate::shell::{Argv, Placing, Word};

/// What git tracks is taken to be what it does not ignore.
pub(super) fn git(argv: &Argv<'_>) -> Walker {
    let Pathspecs {
        mut folders,
        mut endings,
        left_out,
        may_take_all,
    } = Pathspecs::of(argv);
    if may_take_all || !endings.is_empty() {
        folders.push(Word::literal("."));
    }
    // Endings would narrow the named folders too.
    if may_take_all || folders.len() > 1 {
        endings.clear();
    }
    let lists_ignored = argv.path[1] == "ls-files"
        && (argv.has("-i") || (argv.has("-o") && !argv.has("--exclude-standard")));
    let filter = Filter {
        ignores: if lists_ignored || argv.has("--no-index --no-exclude-standard") {
            Ignores::None
        } else {
            Ignores::Git
        },
        globs: [endings, left_out, vec!["!.git/".to_owned()]].concat(),
        ..Filter::default()
    };
    Walker {
        globs_start_here: true,
        takes_revisions: true,
        ..Walker::new(or_here(folders), filter, Some(Dialect::Git))
    }
}

/// What the operands of a git command choose.
#[derive(Default)]
struct Pathspecs {
    folders: Vec<Word>,
    /// Such as `*.rs`.
    endings: Vec<String>,
    left_out: Vec<String>,
    may_take_all: bool,
}

impl Pathspecs {
    fn of(argv: &Argv<'_>) -> Self {
        static EXCLUDED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^:(?:[!^]|\((?:exclude|exclude,glob|glob,exclude)\))([^{]+)$")
                .expect("the pattern is a constant")
        });
        let mut specs = Self::default();
        for operand in argv.own_operands() {
            let text = &operand.word.text;
            if let Some(found) = EXCLUDED.captures(text) {
                let anchor = if found[1].starts_with('*') { "" } else { "/" };
                specs.left_out.push(format!("!{anchor}{}", &found[1]));
            } else if text.starts_with("*.") && !text.contains('/') {
                specs.endings.push(text.clone());
            } else if text.starts_with(":/") || text.starts_with(":(top") {
                specs.folders.push(Word::unknown("$(the repository's top)"));
            } else if text.contains(['*', '?', '[', ':']) {
                specs.may_take_all = true;
            } else if operand.standing == Placing::AfterDashes || !argv.has_dashes {
                specs.folders.push(operand.word.clone());
            }
        }
        specs
    }
}
