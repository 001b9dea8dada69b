//! The files that an expression of `find` chooses.

use std::sync::LazyLock;

use regex::Regex;

use super::walker::{Walker, depth, exclude, exclude_files, include, or_here};
use crate::policy::search::Filter;
use crate::shell::{Argv, Word};

/// Only the plain shapes of an expression narrow it: names to take, and names or folders to leave.
pub(super) fn find(argv: &Argv<'_>) -> Walker {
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
            (true, "-name") => left_out.extend(exclude_files(value)),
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
