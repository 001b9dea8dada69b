//! Turns a command line into the simple commands and redirections that a shell would carry out.
//!
//! Whatever the shell runs is either listed in the [`Script`], or the script has a blind [`Doubt`].

mod abridge;
mod argv;
mod bodies;
mod dirs;
mod parser;
mod script;
mod state;
mod usage;
mod variables;
mod walk;
mod word;
mod wrappers;

#[cfg(test)]
#[cfg(unix)]
mod oracle;

pub(crate) use abridge::abridge;
pub(crate) use argv::{Argv, Operand, Placing, Takes, program_name, unversioned};
pub(crate) use dirs::Dirs;
pub(crate) use script::{Command, Doubt, Environment, Redirection, Script, Sight};
#[cfg(test)]
pub(crate) use usage::all_usages;
pub(crate) use usage::{Relation, Role};
pub(crate) use variables::{is_harmless_setting, only_names, steers};
pub(crate) use word::{Word, WordKind, literal_words};
pub(crate) use wrappers::{Form, forms, unwrap_shell};

pub(crate) fn analyse(line: &str) -> Script {
    walk::script(line, None)
}

/// For a line whose script [wants an environment](Script::wants_environment).
pub(crate) fn analyse_in(line: &str, environment: &dyn Environment) -> Script {
    walk::script(line, Some(environment))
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
