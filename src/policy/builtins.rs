//! The shell's own commands that change nothing but harmless state of the shell.

use super::arguments::Operands;
use crate::shell::{self, Word, WordKind};

const COMPARISONS: [&str; 9] = ["=", "==", "!=", "-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

/// `None` also for a command that is no builtin.
pub(super) fn prove(prefix: &[Word], words: &[Word]) -> Option<Operands> {
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    let is_literal = words.iter().all(|word| word.kind == WordKind::Literal);
    let is_harmless = match texts[..] {
        [] => prefix.iter().all(shell::only_names),
        ["read", ..] => {
            let is_name = |text: &&str| {
                *text == "-r" || shell::only_names(&Word::literal(&format!("{text}=")))
            };
            is_literal
                && prefix
                    .iter()
                    .all(|assignment| assignment.text.starts_with("IFS="))
                && texts[1..].iter().all(is_name)
        }
        _ if !prefix.is_empty() => false,
        ["export", _, ..] => words[1..].iter().all(shell::is_harmless_setting),
        ["set", _, ..] => is_literal && only_makes_strict(&texts[1..]),
        ["test", ..] => return test(&words[1..]),
        ["[", .., "]"] => return test(&words[1..words.len() - 1]),
        _ => false,
    };
    is_harmless.then(Operands::default)
}

fn only_makes_strict(arguments: &[&str]) -> bool {
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let Some(letters) = word
            .strip_prefix(['-', '+'])
            .filter(|rest| !rest.is_empty())
        else {
            return false;
        };
        let names_option =
            |name: &&str| ["pipefail", "errexit", "nounset", "xtrace"].contains(name);
        let switches = letters.strip_suffix('o').unwrap_or(letters);
        if !switches.chars().all(|letter| "euxvE".contains(letter))
            || (switches != letters && !words.next().is_some_and(names_option))
        {
            return false;
        }
    }
    true
}

/// A comparison of words that may be anything, as long as each stays one word: `-v` in the place of
/// an operator would evaluate the next.
fn test(words: &[Word]) -> Option<Operands> {
    let is_operator = |word: &Word, among: &[&str]| {
        word.kind == WordKind::Literal && among.contains(&word.text.as_str())
    };
    let compares = match words {
        [not, rest @ ..] if is_operator(not, &["!"]) && rest.len() == 3 => return test(rest),
        [operator, _] => is_operator(operator, &["-n", "-z"]),
        [_, operator, _] => is_operator(operator, &COMPARISONS),
        _ => false,
    };
    let is_one_word =
        |word: &Word| word.is_tame || (!word.splits && word.kind != WordKind::Pattern);
    (compares && words.iter().all(is_one_word)).then(Operands::default)
}
