//! What stands in the brackets of a `Bash` rule.

use std::cell::OnceCell;
use std::sync::LazyLock;

use regex::Regex;

use super::invocation::{GAP, Invocation, KIN, STAR};
use super::outline::{Fit, Outline};
use crate::shell::{self, Argv, Word};
use crate::wildcard::matches_wildcard;

/// One simple command.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct CommandPattern {
    /// Words joined by [`GAP`]; `*` stands for anything.
    words: String,
    /// How many of them are variable assignments.
    assignments: usize,
    /// Only a deny or ask rule has any.
    outlines: Vec<Outline>,
}

/// One clause of a rule for several commands, such as `curl * | sh`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Clause {
    Runs(CommandPattern),
    PipesTo(CommandPattern),
    /// With a pattern for the target.
    Redirects(String),
}

/// A command that deny and ask rules are tried on. Its forms are read once for all of them.
pub(super) struct Suspect<'a> {
    pub(super) invocation: &'a Invocation,
    /// Each with the best fit that it can give.
    readings: OnceCell<Vec<(Argv<'a>, Fit)>>,
}

impl<'a> Suspect<'a> {
    pub(super) fn new(invocation: &'a Invocation) -> Self {
        Self {
            invocation,
            readings: OnceCell::new(),
        }
    }

    fn readings(&self) -> &[(Argv<'a>, Fit)] {
        self.readings.get_or_init(|| {
            let Invocation {
                forms,
                guessed_forms,
                ..
            } = self.invocation;
            let sure = forms.iter().map(|form| (Argv::of(form), Fit::Yes));
            let guessed = guessed_forms
                .iter()
                .map(|form| (Argv::of(form), Fit::Maybe));
            sure.chain(guessed).collect()
        })
    }
}

impl CommandPattern {
    /// `None` if its quotes are not closed.
    pub(super) fn new(text: &str, tightens: bool) -> Option<Self> {
        let words = shlex::split(&text.replace(r"\*", STAR)).filter(|words| !words.is_empty())?;
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let is_assignment =
            |word: &&String| word.split_once('=').is_some_and(|(name, _)| is_name(name));
        let assignments = words.iter().take_while(is_assignment).count();
        let texts: Vec<&str> = words.iter().map(String::as_str).collect();
        Some(Self {
            words: words.join(GAP),
            assignments,
            outlines: if tightens && assignments == 0 {
                Outline::all(&texts)
            } else {
                Vec::new()
            },
        })
    }

    /// The key that it is found under. It is empty where the rule may match any program.
    pub(super) fn key(&self) -> String {
        match self.words.split(GAP).next() {
            Some(first) if !first.contains('*') && self.assignments == 0 => {
                shell::program_name(&Word::literal(first))
            }
            _ => String::new(),
        }
    }

    /// It allows whatever operands there are, and yet not every command.
    pub(super) fn is_open_ended(&self) -> bool {
        self.words.contains('*') && !self.is_for_everything()
    }

    /// It ends in [`KIN`].
    pub(super) fn is_for_kin(&self) -> bool {
        self.words.rsplit(GAP).next() == Some(KIN)
    }

    pub(super) fn is_spelt(&self, words: &[Word]) -> bool {
        self.words
            .split(GAP)
            .eq(words.iter().map(|word| word.text.as_str()))
    }

    pub(super) fn is_for_everything(&self) -> bool {
        self.words == "*"
    }

    /// Whether it allows every word of `exact` without looking through anything.
    pub(super) fn names(&self, exact: &str, assignments: usize) -> bool {
        self.assignments == assignments && self.matches(exact)
    }

    pub(super) fn spells_out(&self, word: &str) -> bool {
        self.words
            .split(GAP)
            .any(|own| own.trim_end_matches('*') == word)
    }

    /// For a deny or ask rule.
    pub(super) fn fit(&self, suspect: &Suspect<'_>) -> Fit {
        let invocation = suspect.invocation;
        if invocation
            .spellings
            .iter()
            .any(|spelling| self.matches(&spelling.words))
        {
            return Fit::Yes;
        }
        if self.outlines.is_empty() {
            let mut starts = invocation
                .spellings
                .iter()
                .filter_map(|spelling| spelling.known.as_ref());
            return Fit::maybe_if(starts.any(|known| self.could_follow(known)));
        }
        Fit::best(suspect.readings().iter().map(|(argv, at_most)| {
            Fit::best(self.outlines.iter().map(|outline| outline.fit(argv))).min(*at_most)
        }))
    }

    fn matches(&self, words: &str) -> bool {
        // Most rules part ways with a command within a few bytes.
        let mut pairs = self.words.bytes().zip(words.bytes());
        if pairs
            .find(|(a, b)| a != b || *a == b'*')
            .is_some_and(|(a, _)| a != b'*')
        {
            return false;
        }
        // `git commit *` matches `git commit` too.
        matches_wildcard(&self.words, words)
            || self
                .words
                .strip_suffix("\0*")
                .is_some_and(|stem| matches_wildcard(stem, words))
    }

    /// Whether some command that starts with these words would match.
    fn could_follow(&self, known: &str) -> bool {
        let (fixed, rest) = self.words.split_once('*').unwrap_or((&self.words, ""));
        fixed.starts_with(known) || (!rest.is_empty() && known.starts_with(fixed))
    }
}

/// The pieces of `text` between its operators, each with the operator ahead of it.
pub(super) fn pieces(text: &str) -> Vec<(&str, &str)> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\.|(\|\||&&|[0-9&]?>>?&?|[|;&])"#)
            .expect("the pattern is a constant")
    });
    let mut pieces = Vec::new();
    let (mut operator, mut start) = ("", 0);
    for found in TOKEN.captures_iter(text).filter_map(|token| token.get(1)) {
        pieces.push((operator, text[start..found.start()].trim()));
        (operator, start) = (found.as_str(), found.end());
    }
    pieces.push((operator, text[start..].trim()));
    pieces
}

/// `None` if a piece is no command.
pub(super) fn clauses(pieces: &[(&str, &str)]) -> Option<Vec<Clause>> {
    let mut clauses = Vec::new();
    for (operator, text) in pieces {
        match *operator {
            // As in `2>&1`, and in a last `&`.
            _ if operator.ends_with(">&") || text.is_empty() => {}
            _ if operator.contains('>') => clauses.push(Clause::Redirects((*text).to_owned())),
            "|" => clauses.push(Clause::PipesTo(CommandPattern::new(text, true)?)),
            _ => clauses.push(Clause::Runs(CommandPattern::new(text, true)?)),
        }
    }
    Some(clauses).filter(|clauses| !clauses.is_empty())
}
