//! Turns a command line into the simple commands and redirections that a shell would carry out.
//!
//! Whatever the shell runs is either listed in the [`Script`], or the script has a blind [`Doubt`].

mod abridge;
mod dirs;
mod parser;
mod script;
mod walk;
mod word;
mod wrappers;

#[cfg(test)]
mod oracle;

pub(crate) use abridge::abridge;
pub(crate) use dirs::Dirs;
pub(crate) use script::{Command, Doubt, Redirection, Script};
pub(crate) use word::{Word, WordKind};
pub(crate) use wrappers::{forms, program_name, unwrap_shell};

pub(crate) fn analyse(line: &str) -> Script {
    parser::with_stack_for(line, || walk::script(line))
}

/// As a person would type them.
pub(crate) fn spell<'w>(words: impl IntoIterator<Item = &'w Word>) -> String {
    words
        .into_iter()
        .map(Word::spelling)
        .collect::<Vec<_>>()
        .join(" ")
}

/// A line that a shell reads as just these words.
pub(crate) fn quote<T: AsRef<str>>(words: &[T]) -> String {
    spell(
        &words
            .iter()
            .map(|word| Word::literal(word.as_ref()))
            .collect::<Vec<_>>(),
    )
}

/// The words of `line`, if it is one command of literal words and nothing else.
pub(crate) fn literal_words(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(line)?;
    // What shlex takes for a word may be an operator or an expansion; the parser tells them apart.
    let script = analyse(line);
    let command = script
        .commands
        .first()
        .filter(|command| command.prefix.is_empty())?;
    let is_same = command.words.iter().map(|word| &word.text).eq(&words);
    (is_same
        && command
            .words
            .iter()
            .all(|word| word.kind == WordKind::Literal))
    .then_some(words)
}
