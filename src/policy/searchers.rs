//! Programs that walk through folders, and the files that their options leave out.

use std::sync::LazyLock;

use regex::Regex;

use super::search::{Filter, Ignores};
use super::sweep::Dialect;
use crate::shell::{Argv, Placing, Role, Takes, Word, WordKind};

pub(super) struct Walker {
    pub(super) folders: Vec<Word>,
    pub(super) filter: Filter,
    pub(super) dialect: Option<Dialect>,
    /// Its globs start in the working folder, and not in the one that is walked.
    pub(super) globs_start_here: bool,
    /// Folders that do not exist are revisions, of which it takes all below the working folder.
    pub(super) takes_revisions: bool,
}

impl Walker {
    fn new(folders: Vec<Word>, filter: Filter, dialect: Option<Dialect>) -> Self {
        Self {
            folders,
            filter,
            dialect,
            globs_start_here: false,
            takes_revisions: false,
        }
    }

    /// The files that another program gets at, once it is handed the paths of this walk.
    pub(super) fn for_another(&self, goes_inside: bool) -> Self {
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

fn folders(argv: &Argv<'_>) -> Vec<Word> {
    or_here(
        argv.own_operands()
            .map(|operand| operand.word.clone())
            .collect(),
    )
}

fn or_here(folders: Vec<Word>) -> Vec<Word> {
    if folders.is_empty() {
        vec![Word::literal(".")]
    } else {
        folders
    }
}

/// A filter that is not known is taken as the widest that it could be.
fn include(value: &Word) -> String {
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
fn exclude(value: &Word, suffix: &str) -> Option<String> {
    let name = value.text.trim_end_matches('/');
    (value.kind == WordKind::Literal && !name.contains(['{', '/']))
        .then(|| format!("!{name}{suffix}"))
}

fn depth(argv: &Argv<'_>, option: &str) -> Option<usize> {
    argv.values(option).last()??.text.parse().ok()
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
                // It leaves out files alone, and so a folder of that name is still walked.
                if let Some(glob) = exclude(value, "") {
                    globs.extend([glob.clone(), format!("{}/", &glob[1..])]);
                }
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
    let is_odd = |name: &str| {
        name.starts_with("--no-ignore")
            || [
                "--ignore-file",
                "--iglob",
                "--glob-case-insensitive",
                "--type-add",
            ]
            .contains(&name)
    };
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
        max_depth: depth(argv, "-d"),
        globs: argv.values("-g").flatten().map(literal).collect(),
        types: argv.values("-t").flatten().map(literal).collect(),
        globs_from: None,
    };
    if argv.has("--iglob --glob-case-insensitive --type-add --ignore-file") {
        filter.globs.push("*".into());
    }
    Walker {
        globs_start_here: true,
        ..Walker::new(folders(argv), filter, Some(Dialect::Ripgrep))
    }
}

/// What git tracks is taken to be what it does not ignore.
fn git(argv: &Argv<'_>) -> Walker {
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

fn copier(argv: &Argv<'_>) -> Walker {
    let mut folders: Vec<Word> = argv
        .own_operands()
        .map(|operand| operand.word.clone())
        .collect();
    match argv.role() {
        Role::Archived if !folders.is_empty() => _ = folders.remove(0),
        Role::Copied | Role::Moved if !argv.has("-t") => _ = folders.pop(),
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

/// Only the plain shapes of an expression narrow it: names to take, and names or folders to leave.
fn find(argv: &Argv<'_>) -> Walker {
    static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:\*/|\.(/))([^/*{]+)/\*$").expect("the pattern is a constant")
    });
    let (words, mut left_out) = without_pruning(argv.words);
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    let count = |names: &[&str]| texts.iter().filter(|text| names.contains(text)).count();
    let mut taken = Vec::new();
    // What follows the first action does not hold it back.
    let tests = texts.iter().position(|text| {
        [
            "-exec", "-execdir", "-ok", "-okdir", "-delete", "-print", "-print0",
        ]
        .contains(text)
    });
    for at in 1..tests.unwrap_or(texts.len()).saturating_sub(1) {
        let value = &words[at + 1];
        match (["!", "-not"].contains(&texts[at - 1]), texts[at]) {
            (false, "-name") => taken.push(include(value)),
            (true, "-name") => left_out.extend(
                exclude(value, "")
                    .into_iter()
                    .flat_map(|glob| [glob.clone(), format!("{}/", &glob[1..])]),
            ),
            (true, "-path") => left_out.extend(FOLDER.captures(&value.text).map(|found| {
                format!(
                    "!{}{}/",
                    found.get(1).map_or("", |slash| slash.as_str()),
                    &found[2]
                )
            })),
            _ => {}
        }
    }
    let alternatives = count(&["-o", "-or", ","]);
    let negates_group = texts
        .windows(2)
        .any(|pair| ["!", "-not"].contains(&pair[0]) && ["(", "!", "-not"].contains(&pair[1]));
    let is_list_of_names = alternatives == 0
        || (taken.len() == alternatives + 1
            && count(&["-name"]) == taken.len()
            && texts
                .windows(2)
                .all(|pair| !["-o", "-or", ","].contains(&pair[0]) || pair[1] == "-name"));
    if taken.is_empty() {
        taken.push("*".into());
    }
    let filter = Filter {
        globs: if is_list_of_names && !negates_group {
            [taken, left_out].concat()
        } else {
            Vec::new()
        },
        max_depth: depth(argv, "-maxdepth"),
        follows_links: argv.has("-L -follow"),
        ..Filter::default()
    };
    let folders = argv.own_operands().map(|operand| operand.word.clone());
    Walker::new(
        or_here(
            folders
                .filter(|word| !["!", "(", ")", ","].contains(&word.text.as_str()))
                .collect(),
        ),
        filter,
        None,
    )
}

/// Takes each leading `-name FOLDER -prune -o` out of a `find`, and returns globs for those too.
fn without_pruning(words: &[Word]) -> (Vec<Word>, Vec<String>) {
    let is_test = |word: &Word| word.text.starts_with(['-', '!', '(']);
    let (start, mut rest) = words.split_at(words.iter().position(is_test).unwrap_or(0));
    let mut globs = Vec::new();
    while let [test, value, prune, or, others @ ..] = rest
        && [&*prune.text, &*or.text] == ["-prune", "-o"]
    {
        let below_here = value.text.strip_prefix("./");
        let glob = match (test.text.as_str(), below_here) {
            ("-name", _) => exclude(value, "/"),
            ("-path", Some(name)) if matches!(start, [_, here] if here.text == ".") => {
                exclude(&value.with_text(name), "/").map(|_| format!("!/{name}/"))
            }
            _ => None,
        };
        globs.extend(glob);
        rest = others;
    }
    ([start, rest].concat(), globs)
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
