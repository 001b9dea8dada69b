//! A deny or ask rule for a command, matched as the program reads its line: options in any order
//! and in any of their spellings.

use crate::shell::{Argv, Operand, Placing, Takes, Word, WordKind};
use crate::wildcard::matches_wildcard;

/// How well a rule fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    No,
    /// It depends on something that the gate cannot know.
    Maybe,
    Yes,
}

impl Fit {
    pub(super) fn sure_if(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }

    pub(super) fn maybe_if(holds: bool) -> Self {
        if holds { Self::Maybe } else { Self::No }
    }

    pub(super) fn best(fits: impl IntoIterator<Item = Self>) -> Self {
        fits.into_iter().max().unwrap_or(Self::No)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Outline {
    program: String,
    switches: Vec<WantedSwitch>,
    /// A lone `*` is any number of operands.
    operands: Vec<String>,
    has_dashes: bool,
    is_exact: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct WantedSwitch {
    name: String,
    value: Option<String>,
    is_own: bool,
}

impl Outline {
    /// Each way to read the words of a rule.
    pub(super) fn all(words: &[&str]) -> Vec<Self> {
        let mut spellings = vec![words.to_vec()];
        // `--force*` is also `--force`, and so `-f`.
        if let Some((last, others)) = words.split_last()
            && let Some(stem) = last.strip_suffix('*').filter(|stem| !stem.is_empty())
        {
            spellings.push([others, &[stem]].concat());
        }
        let mut outlines = Vec::new();
        for spelling in spellings.iter().filter(|words| !words[0].contains('*')) {
            for unknown_takes_value in [false, true] {
                let mut outline = Self::new(spelling, unknown_takes_value);
                outline.is_exact = !words.iter().any(|word| word.contains('*'));
                if words.last().is_some_and(|last| last.ends_with('*')) {
                    outline.operands.push("*".into());
                }
                if !outlines.contains(&outline) {
                    outlines.push(outline);
                }
            }
        }
        outlines
    }

    fn new(texts: &[&str], unknown_takes_value: bool) -> Self {
        let words: Vec<Word> = texts.iter().map(|text| Word::literal(text)).collect();
        let argv = Argv::of(&words);
        let is_doubtful = |operand: &Operand| operand.standing == Placing::MaybeValue;
        let mut switches = Vec::new();
        for switch in &argv.switches {
            let is_operand = |value: &&Word| {
                (switch.takes == Takes::Unknown && !unknown_takes_value || !switch.is_own)
                    && argv.operands.iter().any(|operand| operand.word == **value)
            };
            let value = switch.value.as_ref().filter(|value| !is_operand(value));
            switches.push(WantedSwitch {
                name: switch.name.clone(),
                value: value.map(|value| value.text.clone()),
                is_own: switch.is_own,
            });
        }
        let operands = argv
            .operands
            .iter()
            .filter(|operand| !(unknown_takes_value && is_doubtful(operand)));
        Self {
            program: texts[0].to_owned(),
            switches,
            operands: operands.map(|operand| operand.word.text.clone()).collect(),
            has_dashes: argv.has_dashes,
            is_exact: false,
        }
    }

    pub(super) fn fit(&self, argv: &Argv<'_>) -> Fit {
        let written = argv.words[0].text.trim_start_matches("./");
        if self.program != argv.program && self.program.trim_start_matches("./") != written {
            return Fit::No;
        }
        if (self.is_exact && self.is_outdone_by(argv)) || (self.has_dashes && !argv.has_dashes) {
            return Fit::No;
        }
        if self.lacks_operand(argv) {
            return Fit::No;
        }
        let known = if argv.is_known() {
            Fit::Yes
        } else {
            Fit::Maybe
        };
        let switches = self.switches.iter().map(|wanted| wanted.fit(argv));
        switches.fold(known.min(self.operands_fit(argv)), Fit::min)
    }

    /// `git push` is `git -C . push` too, but not `git push --dry-run`.
    fn is_outdone_by(&self, argv: &Argv<'_>) -> bool {
        argv.switches.iter().any(|switch| {
            let is_wanted = self
                .switches
                .iter()
                .any(|wanted| wanted.name == switch.name);
            !is_wanted && (self.operands.is_empty() || !switch.is_leading)
        })
    }

    /// The quick way in which most rules for a program fail.
    fn lacks_operand(&self, argv: &Argv<'_>) -> bool {
        let mut wanted = self.operands.iter().filter(|pattern| *pattern != "*");
        wanted.any(|pattern| {
            argv.operands
                .iter()
                .all(|operand| word_fit(pattern, &operand.word) == Fit::No)
        })
    }

    /// `reached[n]` says how well the operands so far fit the first `n` of the rule's.
    fn operands_fit(&self, argv: &Argv<'_>) -> Fit {
        let wanted = &self.operands;
        let mut reached = vec![Fit::No; wanted.len() + 1];
        reached[0] = Fit::Yes;
        self.pass_stars(&mut reached);
        for operand in &argv.operands {
            let word = &operand.word;
            let is_many = word.kind != WordKind::Literal && word.splits;
            let may_be_none =
                is_many || operand.standing == Placing::MaybeValue || may_be_option(operand);
            let skipped = Fit::sure_if(argv.has_any_order()).max(Fit::maybe_if(may_be_none));
            let mut next: Vec<Fit> = reached.iter().map(|fit| skipped.min(*fit)).collect();
            for (at, pattern) in wanted.iter().enumerate() {
                let to = if pattern == "*" { at } else { at + 1 };
                next[to] = next[to].max(reached[at].min(word_fit(pattern, word)));
                if is_many && word.text.contains('$') {
                    next[at + 1] =
                        next[at + 1].max(next[at].min(Fit::Maybe).min(word_fit(pattern, word)));
                }
            }
            reached = next;
            self.pass_stars(&mut reached);
        }
        reached[wanted.len()]
    }

    fn pass_stars(&self, reached: &mut [Fit]) {
        for (at, pattern) in self.operands.iter().enumerate() {
            if pattern == "*" {
                reached[at + 1] = reached[at + 1].max(reached[at]);
            }
        }
    }
}

impl WantedSwitch {
    fn fit(&self, argv: &Argv<'_>) -> Fit {
        if self.name.contains('*') {
            let is_match = |word: &Word| matches_wildcard(&self.name, &word.text);
            return Fit::sure_if(argv.words.iter().any(is_match));
        }
        let names = if self.is_own {
            argv.usual(&self.name)
        } else {
            self.name.clone()
        };
        let fits = names.split(',').map(|name| self.fit_as(name, argv));
        fits.min().unwrap_or(Fit::No)
    }

    fn fit_as(&self, name: &str, argv: &Argv<'_>) -> Fit {
        let given = argv
            .switches
            .iter()
            .filter(|switch| switch.name == name && switch.is_own == self.is_own);
        let found = Fit::best(given.map(|switch| match (&self.value, &switch.value) {
            (Some(wanted), Some(value)) => word_fit(wanted, value),
            (Some(wanted), None) => Fit::sure_if(wanted == "*"),
            (None, _) => Fit::Yes,
        }));
        let may_hide = argv.may_abbreviate(name)
            || argv.operands.iter().any(may_be_option)
            || argv.switches.iter().any(|switch| {
                switch.name.contains('$')
                    || switch.value.as_ref().is_some_and(|value| {
                        switch.takes == Takes::Unknown
                            && switch.name.len() == 2
                            && value.text.starts_with('$')
                    })
            });
        found.max(Fit::maybe_if(may_hide))
    }
}

fn may_be_option(operand: &Operand) -> bool {
    let word = &operand.word;
    word.kind == WordKind::Dynamic
        && operand.standing != Placing::AfterDashes
        && word.text.starts_with(['$', '{'])
        && !Word::STAND_INS
            .iter()
            .any(|kind| word.text.starts_with(kind))
}

fn word_fit(pattern: &str, word: &Word) -> Fit {
    if matches_wildcard(pattern, &word.text) {
        return Fit::Yes;
    }
    if word.kind == WordKind::Literal {
        return Fit::No;
    }
    let known = word
        .text
        .split(['$', '*', '?', '[', '{', '`'])
        .next()
        .unwrap_or_default();
    let fixed = pattern.split('*').next().unwrap_or_default();
    Fit::maybe_if(fixed.starts_with(known) || (pattern.contains('*') && known.starts_with(fixed)))
}
