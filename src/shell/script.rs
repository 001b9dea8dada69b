//! What a command line does, as far as its text tells.

use super::{Dirs, Word};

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
