//! One part of an action: a simple command, a redirection, a file or a tool.

use super::invocation::Invocation;
use super::place::Place;
use super::sweep::Sweep;

#[derive(Debug)]
pub(super) struct Part {
    /// As shown to a person.
    pub(super) text: String,
    pub(super) subject: Subject,
    /// Names that it may have. Deny and ask rules are tried on them, and no others.
    pub(super) aliases: Vec<String>,
    pub(super) nature: Nature,
    /// Its text may not be bash, or not all of the command, so no `read_only` rule can vouch for it.
    pub(super) is_guessed: bool,
    pub(super) reads: Vec<Place>,
    pub(super) writes: Vec<Place>,
    /// What it removes or moves with all that is in it.
    pub(super) removes: Vec<Place>,
    /// Folders in which it may change anything.
    pub(super) may_hold: Vec<Place>,
    /// What it reads from a revision, and not from the disk.
    pub(super) reads_in_history: Vec<Place>,
    /// Words that may be paths which it reads.
    pub(super) may_read: Vec<Place>,
    /// Words that may be paths which it writes.
    pub(super) may_write: Vec<Place>,
    /// Every word that could name a place. No deny or ask rule is tried on these.
    pub(super) mentions: Vec<Place>,
    pub(super) sweeps: Vec<Sweep>,
    /// What keeps it from passing, where a person would not see that, as in "it sets `PATH`".
    pub(super) hindrance: Option<String>,
}

/// What a rule can name, besides paths.
#[derive(Debug)]
pub(super) enum Subject {
    Command(Box<Invocation>),
    /// With its target as it is written.
    Redirection(String),
    Host(String),
    Name(String),
    Files,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Nature {
    /// Does nothing but read `reads` and look at `mentions`.
    Reads,
    /// Does nothing but that, and write `writes`.
    Edits,
    /// Does nothing but read somewhere else.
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
            removes: Vec::new(),
            may_hold: Vec::new(),
            reads_in_history: Vec::new(),
            may_read: Vec::new(),
            may_write: Vec::new(),
            mentions: Vec::new(),
            sweeps: Vec::new(),
            hindrance: None,
        }
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &Place> {
        self.writes.iter().chain(&self.reads).chain(&self.mentions)
    }

    pub(super) fn invocation(&self) -> Option<&Invocation> {
        match &self.subject {
            Subject::Command(invocation) => Some(invocation),
            _ => None,
        }
    }
}
