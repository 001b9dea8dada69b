//! Programs that walk through folders, and the files that their options leave out.

mod find;
mod git;
mod walker;

use find::find;
use git::git;
pub(super) use walker::Walker;
use walker::{depth, exclude, exclude_files, folders, include, or_here};

use super::arguments::listed;
use super::search::{Filter, Ignores};
use super::sweep::Dialect;
use crate::shell::{Argv, Role, Takes, Word, WordKind};

/// The options of ripgrep's with which it may take in any file.
const UNREAD_FILTERS: &str = "--iglob --glob-case-insensitive --type-add --ignore-file";

/// The walk of a program that reads each file that it meets.
pub(super) fn reader(argv: &Argv<'_>) -> Option<Walker> {
    let path: Vec<&str> = argv.path.iter().map(String::as_str).collect();
    match path[..] {
        ["grep"] => grep(argv),
        ["rg"] if !argv.has("--files") => Some(ripgrep(argv)),
        ["ag"] => Some(Walker::new(folders(argv), Filter::default(), None)),
        ["git", "grep"] => Some(git(argv)),
        _ if argv.is_recursive() && argv.role() != Role::Named => Some(copier(argv)),
        _ => None,
    }
}

/// The walk of a program that changes or removes each file that it meets.
pub(super) fn changer(argv: &Argv<'_>) -> Option<Walker> {
    let path: Vec<&str> = argv.path.iter().map(String::as_str).collect();
    let has_wildcard = || {
        let mut words = argv.own_operands().map(|operand| &operand.word);
        words.any(|word| word.kind == WordKind::Literal && word.text.contains('*'))
    };
    match path[..] {
        ["find"] if argv.has("-delete") && !argv.has("-empty") => Some(find(argv)),
        ["git", "clean"] if argv.has("-x -X") && !argv.has("-n") => {
            let kept = argv.values("-e").flatten();
            let filter = Filter {
                globs: kept.filter_map(|value| exclude(value, "")).collect(),
                ..Filter::default()
            };
            Some(Walker::new(folders(argv), filter, None))
        }
        ["git", "stash"] if argv.has("-a") => {
            Some(Walker::new(or_here(Vec::new()), Filter::default(), None))
        }
        ["git", "rm" | "checkout" | "restore"] if has_wildcard() && argv.role() != Role::Named => {
            Some(git(argv).for_another(false))
        }
        _ => None,
    }
}

/// The walk of a program that prints paths, for another to work on.
pub(super) fn lister(argv: &Argv<'_>) -> Option<Walker> {
    let path: Vec<&str> = argv.path.iter().map(String::as_str).collect();
    match path[..] {
        ["find"] => Some(find(argv)),
        ["fd"] => Some(fd(argv)),
        // With any other option, or for a folder elsewhere, it prints more or less than paths.
        ["ls"]
            if argv
                .switches
                .iter()
                .all(|switch| ["-1", "-d", "-t", "-r"].contains(&&*switch.name)) =>
        {
            let named: Vec<Word> = argv.own_operands().map(|it| it.word.clone()).collect();
            let is_listing =
                |word: &Word| word.kind == WordKind::Pattern && word.text.contains("*.");
            named.iter().all(is_listing).then_some(())?;
            let filter = Filter {
                max_depth: Some(1),
                skips_hidden: true,
                ..Filter::default()
            };
            Some(Walker::new(walker::or_here(named), filter, None))
        }
        ["rg"] if argv.has("--files -l") => Some(ripgrep(argv)),
        ["grep"] if argv.has("-l -L") => grep(argv),
        ["git", "ls-files"] => Some(git(argv)),
        ["git", "grep"] if argv.has("-l") => Some(git(argv)),
        ["git", "diff"] if argv.has("--name-only") => Some(Walker {
            folders: vec![Word::literal(".")],
            ..git(argv)
        }),
        _ => None,
    }
}

/// Whether a `find` takes every file below its folders.
pub(super) fn finds_everything(argv: &Argv<'_>) -> bool {
    let is_no_test = |name: &str| {
        [
            "-type",
            "-depth",
            "-mindepth",
            "-maxdepth",
            "-delete",
            "-print",
            "-print0",
            "-xdev",
        ]
        .contains(&name)
    };
    argv.program == "find"
        && argv
            .switches
            .iter()
            .all(|switch| switch.takes == Takes::Command || is_no_test(&switch.name))
}

fn grep(argv: &Argv<'_>) -> Option<Walker> {
    let recurses = argv.has("-r -R")
        || argv
            .values("-d")
            .flatten()
            .any(|action| !["read", "skip"].contains(&action.text.as_str()));
    let mut globs: Vec<String> = Vec::new();
    let mut left_out = Vec::new();
    for switch in &argv.switches {
        match (switch.name.as_str(), &switch.value) {
            ("--include", Some(value)) => globs.push(include(value)),
            ("--exclude", Some(value)) => {
                // grep takes the files that no pattern names, unless its first is an include.
                if globs.is_empty() {
                    globs.push("*".into());
                }
                globs.extend(exclude_files(value));
            }
            ("--exclude-dir", Some(value)) => left_out.extend(exclude(value, "/")),
            _ => {}
        }
    }
    globs.extend(left_out);
    let filter = Filter {
        globs,
        follows_links: argv.has("-R"),
        ..Filter::default()
    };
    recurses.then(|| Walker::new(folders(argv), filter, Some(Dialect::Grep)))
}

fn ripgrep(argv: &Argv<'_>) -> Walker {
    let unrestricted = argv.values("-u").count();
    let is_odd = |name: &str| name.starts_with("--no-ignore") || listed(UNREAD_FILTERS, name);
    let has_odd_option = argv.switches.iter().any(|switch| is_odd(&switch.name));
    let literal = |value: &Word| {
        if value.kind == WordKind::Literal {
            value.text.clone()
        } else {
            "*".into()
        }
    };
    let mut filter = Filter {
        skips_hidden: unrestricted < 2 && !argv.has("-."),
        ignores: if unrestricted > 0 || has_odd_option {
            Ignores::None
        } else {
            Ignores::Ripgrep
        },
        follows_links: argv.has("-L"),
        lists_links: false,
        max_depth: depth(argv, "-d"),
        globs: argv.values("-g").flatten().map(literal).collect(),
        types: argv.values("-t").flatten().map(literal).collect(),
        globs_from: None,
    };
    if argv.has(UNREAD_FILTERS) {
        filter.globs.push("*".into());
    }
    Walker {
        globs_start_here: true,
        ..Walker::new(folders(argv), filter, Some(Dialect::Ripgrep))
    }
}

fn copier(argv: &Argv<'_>) -> Walker {
    let mut folders: Vec<Word> = argv
        .own_operands()
        .map(|operand| operand.word.clone())
        .collect();
    match argv.role() {
        Role::Archived if !folders.is_empty() => _ = folders.remove(0),
        Role::Copied if !argv.has("-t") => _ = folders.pop(),
        _ => {}
    }
    let takes_exclusions = matches!(argv.program.as_str(), "tar" | "rsync" | "diff")
        && !argv.has("--include --filter");
    let excluded = argv
        .values("--exclude")
        .flatten()
        .filter(|_| takes_exclusions);
    let filter = Filter {
        globs: excluded
            .filter_map(|value| exclude(value, if value.text.ends_with('/') { "/" } else { "" }))
            .collect(),
        follows_links: matches!(argv.program.as_str(), "diff" | "zip" | "scp")
            || argv.has("-L -h --dereference --copy-links"),
        max_depth: (argv.program == "diff" && !argv.has("-r")).then_some(1),
        ..Filter::default()
    };
    folders.retain(|folder| !argv.is_remote(folder));
    Walker::new(
        folders,
        filter,
        takes_exclusions.then_some(Dialect::Exclude),
    )
}

fn fd(argv: &Argv<'_>) -> Walker {
    let endings = argv
        .values("-e")
        .flatten()
        .map(|ending| include(&ending.with_text(&format!("*.{}", ending.text))));
    let filter = Filter {
        skips_hidden: !argv.has("-H -u"),
        ignores: if argv.has("-I -u --no-ignore-vcs") {
            Ignores::None
        } else {
            Ignores::Git
        },
        follows_links: argv.has("-L --follow"),
        max_depth: depth(argv, "-d"),
        globs: endings
            .chain(
                argv.values("-E")
                    .flatten()
                    .filter_map(|value| exclude(value, "")),
            )
            .collect(),
        ..Filter::default()
    };
    Walker::new(folders(argv), filter, None)
}
