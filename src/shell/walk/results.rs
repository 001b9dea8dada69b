//! What kind of text a substitution gives, where its command says so.

use rable::{Node, NodeKind};

use crate::shell::Word;
use crate::shell::state::is_number;

pub(super) fn typed(word: &Node) -> Option<&str> {
    match &word.kind {
        NodeKind::Word { value, .. } => Some(value),
        _ => None,
    }
}

/// The words of a command, as they are typed, if nothing but its own output comes of it.
pub(super) fn simple_words(node: &Node) -> Option<Vec<&str>> {
    let NodeKind::Command {
        assignments,
        words,
        redirects,
    } = &node.kind
    else {
        return None;
    };
    let is_plain = |redirect: &Node| match &redirect.kind {
        NodeKind::Redirect { op, target, fd, .. } => {
            op == "<" || (op == ">" && *fd == 2 && typed(target) == Some("/dev/null"))
        }
        _ => false,
    };
    let is_simple = assignments.is_empty() && redirects.iter().all(is_plain);
    words
        .iter()
        .map(typed)
        .collect::<Option<_>>()
        .filter(|_| is_simple)
}

/// One of [`Word::STAND_INS`].
pub(super) fn kind_of(command: &Node) -> Option<&'static str> {
    let stages = match &command.kind {
        NodeKind::Pipeline { commands, .. } => &commands[..],
        _ => std::slice::from_ref(command),
    };
    let mut last_first = stages.iter().rev().map(simple_words);
    let only_trims =
        |words: &Vec<&str>| matches!(words[..], ["tr", "-d", "' '" | "\" \""] | ["xargs"]);
    let words = last_first.find(|words| !words.as_ref().is_some_and(only_trims))??;
    let is_revision = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "/._-~^".contains(c))
    };
    match &words[..] {
        ["wc", "-l" | "-c" | "-w"] | ["date", "+%s"] | ["id", "-u" | "-g"] | ["nproc"] => {
            Some(Word::NUMBER)
        }
        ["seq", bounds @ ..] if bounds.iter().all(|bound| is_number(bound)) => Some(Word::NUMBER),
        ["git", "rev-list", "--count", range] if is_revision(range) => Some(Word::NUMBER),
        ["git", "rev-parse", "HEAD"]
        | ["git", "rev-parse", "--short", "HEAD"]
        | ["git", "rev-list", "--max-parents=0", "HEAD"]
        | ["git", "merge-base", _, _] => Some(Word::COMMIT),
        // It may print a name that it cannot resolve, which is harmless if that is plain.
        ["git", "rev-parse", name]
        | ["git", "rev-parse", "--short" | "--verify", name]
        | ["git", "rev-list", "-1" | "-n1", name]
        | ["git", "rev-list", "-n", "1", name]
            if is_revision(name) && !name.contains("..") =>
        {
            Some(Word::COMMIT)
        }
        [
            "git",
            "log",
            "-1",
            "--format=%H" | "--format=%h" | "--pretty=%H",
            rest @ ..,
        ] if rest.iter().all(is_revision) => Some(Word::COMMIT),
        ["git", "branch", "--show-current"]
        | ["git", "rev-parse", "--abbrev-ref", "HEAD"]
        | ["git", "symbolic-ref", "--short", "HEAD"]
        | ["git", "describe", ..] => Some(Word::GIT_NAME),
        _ => None,
    }
}

/// A format for `date` that gives only digits, dashes and the like.
pub(super) fn is_stamp(format: &str) -> bool {
    let fields = format.strip_prefix("+%");
    fields.is_some_and(|fields| fields.chars().all(|c| "%sYymdHMSFN_-".contains(c)))
}
