//! Turns a command line into the simple commands and redirections that a shell would carry out.
//!
//! Whatever the shell runs is either listed in the [`Script`], or the script has a blind [`Doubt`].

mod abridge;
mod dirs;
mod walk;
mod word;
mod wrappers;

#[cfg(test)]
mod oracle;

pub(crate) use abridge::abridge;
pub(crate) use dirs::Dirs;
pub(crate) use word::{Word, WordKind};
pub(crate) use wrappers::{forms, program_name, unwrap_shell};

/// The parser's time and depth grow with these; both limits hold it near a second at worst.
const MAX_BYTES: usize = 16 << 10;
const MAX_SUBSTITUTIONS: usize = 16;

/// The parser recurses, at worst once for each byte.
const STACK_PER_BYTE: usize = 16 << 10;

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub(crate) commands: Vec<Command>,
    pub(crate) redirections: Vec<Redirection>,
    pub(crate) doubt: Option<Doubt>,
}

#[derive(Debug)]
pub(crate) struct Command {
    /// Assignments ahead of the program.
    pub(crate) prefix: Vec<Word>,
    pub(crate) words: Vec<Word>,
    pub(crate) dirs: Dirs,
    /// The outermost command, by index, that carries this one as text, such as `sh -c`.
    pub(crate) outer: Option<usize>,
    /// It does nothing but run the commands that name it as their `outer`.
    pub(crate) is_plain_shell: bool,
    /// A here-document or a here-string is its standard input.
    pub(crate) is_fed_text: bool,
}

#[derive(Debug)]
pub(crate) struct Redirection {
    pub(crate) target: Word,
    pub(crate) writes: bool,
    pub(crate) dirs: Dirs,
}

/// Why the listed commands are not the whole truth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Doubt {
    pub(crate) why: &'static str,
    /// Commands may run that are not listed.
    pub(crate) blind: bool,
}

pub(crate) fn analyse(line: &str) -> Script {
    with_stack_for(line, || walk::script(line))
}

fn with_stack_for<T>(line: &str, work: impl FnOnce() -> T) -> T {
    let stack = line.len().min(MAX_BYTES) * STACK_PER_BYTE + (256 << 10);
    stacker::maybe_grow(stack, 2 * stack, work)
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

fn parse(line: &str) -> Result<Vec<rable::Node>, &'static str> {
    if line.len() > MAX_BYTES {
        return Err("is longer than 16 KiB");
    }
    let openers = ["$(", "<(", ">(", "${ ", "${|"];
    if openers
        .iter()
        .map(|opener| line.matches(opener).count())
        .sum::<usize>()
        > MAX_SUBSTITUTIONS
    {
        return Err("holds more than 16 substitutions");
    }
    if line.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')) {
        return Err("holds a control character");
    }
    rable::parse(line, false).or(Err("cannot be parsed"))
}
