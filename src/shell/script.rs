//! What a command line does, as far as its text tells.

use super::{Dirs, Word};

#[derive(Debug, Default)]
pub(crate) struct Script {
    /// A command in a loop is listed once for each round that is followed.
    pub(crate) commands: Vec<Command>,
    pub(crate) redirections: Vec<Redirection>,
    pub(crate) doubt: Option<Doubt>,
    /// More of it would be known with an [`Environment`].
    pub(crate) wants_environment: bool,
    /// Somewhere error messages join the output.
    pub(crate) merges_errors: bool,
    /// The wildcards whose present matches a loop went over.
    pub(crate) listings: Vec<(Dirs, Word)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Command {
    /// Assignments ahead of the program.
    pub(crate) prefix: Vec<Word>,
    /// With every expansion left as it is written.
    pub(crate) written: Vec<Word>,
    /// With the values that are known put in.
    pub(crate) words: Vec<Word>,
    /// Its words with their quotes.
    pub(crate) source: String,
    pub(crate) dirs: Dirs,
    /// The outermost command, by index, that carries this one as text, such as `sh -c`.
    pub(crate) outer: Option<usize>,
    /// The commands, by index, of the earlier stages of its pipeline.
    pub(crate) piped_from: std::ops::Range<usize>,
    /// It does nothing but run the commands that name it as their `outer`.
    pub(crate) is_plain_shell: bool,
    /// The here-document or here-string that is its standard input.
    pub(crate) input: Option<Word>,
    /// It runs in a container or on another machine.
    pub(crate) is_elsewhere: bool,
    /// What it prints goes into a word.
    pub(crate) is_substituted: bool,
}

#[derive(Debug)]
pub(crate) struct Redirection {
    pub(crate) target: Word,
    pub(crate) writes: bool,
    pub(crate) dirs: Dirs,
    pub(crate) is_substituted: bool,
}

/// Why the listed commands are not the whole truth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Doubt {
    pub(crate) why: &'static str,
    pub(crate) sight: Sight,
}

impl Doubt {
    pub(crate) const NOT_BASH: Self = Self {
        why: "is written for another shell than bash",
        sight: Sight::Blind,
    };
    /// Whether commands may run that are not listed.
    pub(crate) fn hides_commands(self) -> bool {
        self.sight > Sight::Listed
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sight {
    /// Every command is listed.
    Listed,
    /// Commands may run that are not listed.
    Blind,
    /// The line, or one that it carries, could not be parsed at all.
    Unparsed,
}

/// What a line cannot tell of the place where it runs.
pub(crate) trait Environment {
    fn home(&self) -> Option<String>;

    /// The value of `$PWD`.
    fn folder(&self, dirs: &Dirs) -> Option<String>;

    /// The top of the repository that holds that folder.
    fn repository(&self, dirs: &Dirs) -> Option<String>;

    /// The words that a wildcard becomes.
    fn expand(&self, dirs: &Dirs, pattern: &Word) -> Option<Vec<String>>;
}
