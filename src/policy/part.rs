//! One part of an action: a simple command, a redirection, a file or a tool.

use super::workspace::Place;
use crate::shell::Word;

#[derive(Debug)]
pub(super) struct Part {
    /// As shown to a person.
    pub(super) text: String,
    pub(super) subject: Subject,
    /// Names that it may have. Deny and ask rules are tried on them, and no others.
    pub(super) aliases: Vec<String>,
    pub(super) nature: Nature,
    /// It was read from a description, so no `read_only` rule can vouch for it.
    pub(super) is_guessed: bool,
    pub(super) reads: Vec<Place>,
    pub(super) writes: Vec<Place>,
    /// Operands of a program that is not known, which it may read or write.
    pub(super) mentions: Vec<Place>,
}

/// What a rule can name, besides paths.
#[derive(Debug)]
pub(super) enum Subject {
    Command(Invocation),
    Name(String),
    Files,
}

#[derive(Debug)]
pub(super) struct Invocation {
    /// What an allow rule must match: the whole outermost command, assignments first.
    pub(super) exact: String,
    pub(super) assignments: usize,
    pub(super) words: Vec<Word>,
    /// Every spelling that deny and ask rules are tried on.
    pub(super) forms: Vec<Spelling>,
    pub(super) runs_inline_code: bool,
    /// What it does may be decided by its standard input, of which a rule says nothing.
    pub(super) obeys_input: bool,
    /// It runs the gate itself, to change trust or rules.
    pub(super) steers_gate: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Spelling {
    pub(super) words: String,
    /// The text ahead of its first expansion, if it has one.
    pub(super) known: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Nature {
    /// Does nothing but read `reads`.
    Reads,
    /// Does nothing but read `reads` and write `writes`.
    Edits,
    Fetches,
    /// A command that is not proved to be any of these, or a tool that is known to change files.
    Unproved,
    Other,
}

impl Part {
    pub(super) fn new(text: impl ToString, subject: Subject, nature: Nature) -> Self {
        Self {
            text: text.to_string(),
            subject,
            aliases: Vec::new(),
            nature,
            is_guessed: false,
            reads: Vec::new(),
            writes: Vec::new(),
            mentions: Vec::new(),
        }
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &Place> {
        self.writes.iter().chain(&self.reads).chain(&self.mentions)
    }

    pub(super) fn invocation(&self) -> Option<&Invocation> {
        match &self.subject {
            Subject::Command(invocation) => Some(invocation),
            Subject::Name(_) | Subject::Files => None,
        }
    }
}
