//! Goes through a command's words, and files each as an option, a subcommand or an operand.

use super::{Argv, MAX_SUBCOMMAND_AT, Operand, Placing, Switch, Takes, program_name, unversioned};
use crate::shell::usage::{self, Relation, Role};
use crate::shell::word::{Word, WordKind};

impl<'w> Argv<'w> {
    /// `words` is not empty.
    pub(crate) fn of(words: &'w [Word]) -> Self {
        let name = program_name(&words[0]);
        let known = usage::find(&name).or_else(|| usage::find(unversioned(&name)));
        let mut argv = Self {
            words,
            path: vec![known.map_or(name.as_str(), |(usual, _)| usual).to_owned()],
            program: name,
            switches: Vec::new(),
            operands: Vec::new(),
            has_dashes: false,
            ends: vec![1],
            started: Vec::new(),
            lines: Vec::new(),
            usages: known.map(|(_, usage)| usage).into_iter().collect(),
        };
        Splitter {
            argv: &mut argv,
            next: 1,
            placing: Placing::Plain,
            plain_operands: 0,
            is_past_script: false,
        }
        .split();
        argv
    }
}

struct Splitter<'a, 'w> {
    argv: &'a mut Argv<'w>,
    /// The position of the next word.
    next: usize,
    /// How the next word stands, if it is an operand.
    placing: Placing,
    plain_operands: usize,
    is_past_script: bool,
}

impl Splitter<'_, '_> {
    fn split(&mut self) {
        while let Some(word) = self.argv.words.get(self.next) {
            self.next += 1;
            match self.placing {
                Placing::AfterDashes => self.operand(word),
                Placing::Plain | Placing::MaybeValue if word.text == "--" => self.dashes(),
                _ if self.is_option(word) => self.option(word),
                _ if self.next == 2 && self.argv.scopes().any(|usage| usage.bare_options) => {
                    self.cluster(&word.with_text(&format!("-{}", word.text)));
                }
                _ => self.operand(word),
            }
        }
    }

    fn dashes(&mut self) {
        self.placing = Placing::AfterDashes;
        self.argv.has_dashes = true;
        if self.argv.role() == Role::RunAfterDashes {
            self.start(self.next);
        }
    }

    fn is_option(&self, word: &Word) -> bool {
        let text = &word.text;
        let is_toolchain = || self.argv.scopes().any(|usage| usage.plus_options) && self.next == 2;
        match text.chars().next() {
            Some('-') => text.len() > 1,
            Some('+') => is_toolchain(),
            Some('/') => self.argv.knows(&text.to_lowercase()),
            _ => false,
        }
    }

    fn option(&mut self, word: &Word) {
        if self.placing == Placing::MaybeValue {
            self.placing = Placing::Plain;
        }
        if word.text.starts_with('+') {
            return self.push(&word.text, Takes::Nothing, None);
        }
        let (name, attached) = match word.text.split_once('=') {
            Some((name, value)) => (name, Some(word.with_text(value))),
            None => (word.text.as_str(), None),
        };
        let lowercase = name.to_lowercase();
        if name.len() > 2 && self.takes(&lowercase) == Takes::RestAsLine || name.starts_with('/') {
            return self.named_option(&lowercase, None);
        }
        let is_whole = name.starts_with("--")
            || self.takes(name) != Takes::Unknown && name.len() > 2
            || self.argv.usages.iter().any(|usage| usage.single_dash);
        if is_whole {
            self.named_option(name, attached);
        } else {
            self.cluster(word);
        }
    }

    /// Short options written together, as in `-rf` or `-n5`.
    fn cluster(&mut self, word: &Word) {
        for (at, letter) in word.text.char_indices().skip(1) {
            let name = format!("-{letter}");
            let rest = &word.text[at + letter.len_utf8()..];
            let takes = self.takes(&name);
            let is_last = !rest.starts_with(|next: char| next.is_ascii_alphanumeric());
            if is_last || !matches!(takes, Takes::Nothing | Takes::Unknown) {
                let value = rest.strip_prefix('=').unwrap_or(rest);
                return self.named_option(&name, (!rest.is_empty()).then(|| word.with_text(value)));
            }
            self.push(&name, takes, None);
        }
    }

    fn named_option(&mut self, name: &str, attached: Option<Word>) {
        let words = self.argv.words;
        let takes = self.takes(name);
        let following = words.get(self.next);
        let value = match takes {
            Takes::Command | Takes::RestAsLine if attached.is_none() => {
                self.push(name, takes, None);
                return self.rest(takes);
            }
            _ if attached.is_some() || takes == Takes::Nothing => attached,
            Takes::Unknown => {
                if self.placing == Placing::Plain {
                    self.placing = Placing::MaybeValue;
                }
                following.filter(|word| !self.is_option(word)).cloned()
            }
            _ => {
                self.next += 1;
                following.cloned()
            }
        };
        if takes == Takes::Line {
            self.argv.lines.extend(value.clone());
        }
        self.push(name, takes, value);
    }

    /// The words after an option such as find's `-exec`.
    fn rest(&mut self, takes: Takes) {
        let words = self.argv.words;
        if takes == Takes::RestAsLine {
            self.argv.lines.push(Word::joined(&words[self.next..]));
            self.placing = Placing::Started;
            return;
        }
        let is_end = |at: &usize| {
            words[*at].text == ";" || (words[*at].text == "+" && words[at - 1].text == "{}")
        };
        let is_fed = self.argv.relation() == Relation::Fed;
        let Some(end) = (self.next..words.len()).find(is_end).filter(|_| is_fed) else {
            return self.start(self.next);
        };
        if self.next < end {
            self.argv.started.push(self.next..end);
        }
        self.next = end + 1;
    }

    /// All that is left belongs to the command at `at`.
    fn start(&mut self, at: usize) {
        if at < self.argv.words.len() {
            self.argv.started.push(at..self.argv.words.len());
        }
        self.placing = Placing::Started;
    }

    /// The options of a started command are not this program's.
    fn takes(&self, name: &str) -> Takes {
        if self.is_own() {
            self.argv.takes(name)
        } else {
            Takes::Unknown
        }
    }

    fn is_own(&self) -> bool {
        self.placing != Placing::Started && !self.is_past_script
    }

    fn push(&mut self, name: &str, takes: Takes, value: Option<Word>) {
        let is_own = self.is_own();
        let usual = if is_own {
            self.argv.usual(name)
        } else {
            name.to_owned()
        };
        // One option may stand for several, as git's `-D` does.
        for name in usual.split(',') {
            self.argv.switches.push(Switch {
                name: name.to_owned(),
                value: value.clone(),
                takes: if is_own { takes } else { Takes::Text },
                is_leading: self.argv.operands.is_empty(),
                is_own,
            });
        }
    }

    fn operand(&mut self, word: &Word) {
        let mut standing = self.placing;
        if standing == Placing::MaybeValue {
            self.placing = Placing::Plain;
        }
        if let Some(usual) = self.subcommand(word, standing) {
            return self.argv.operands.push(Operand {
                word: word.with_text(usual),
                standing: Placing::Subcommand,
            });
        }
        if standing != Placing::Started && self.is_program(word) {
            if standing == Placing::MaybeValue {
                self.argv.started.push(self.next - 1..self.argv.words.len());
            } else {
                self.start(self.next - 1);
                standing = Placing::Started;
            }
        }
        if standing != Placing::MaybeValue {
            self.is_past_script |= self.plain_operands == 0 && self.argv.role() == Role::Script;
            self.plain_operands += 1;
        }
        if self.argv.usage().and_then(|usage| usage.operands) == Some(Role::Lines) {
            self.argv.lines.push(word.clone());
        }
        self.push_operand(word, standing);
    }

    fn push_operand(&mut self, word: &Word, standing: Placing) {
        let mut meanings = self
            .argv
            .scopes()
            .flat_map(|usage| usage.operand_means.pairs());
        let meant = meanings.find(|(start, _)| word.text.starts_with(start));
        drop(meanings);
        if let Some((_, option)) = meant {
            self.push(option, Takes::Nothing, None);
        }
        self.argv.operands.push(Operand {
            word: word.clone(),
            standing,
        });
    }

    /// Takes `word` as a subcommand if it is one, and returns its usual spelling.
    fn subcommand(&mut self, word: &Word, standing: Placing) -> Option<&'static str> {
        let may_be = self.plain_operands == 0
            && standing != Placing::Started
            && word.kind == WordKind::Literal
            && self.argv.is_known();
        let path = may_be.then(|| format!("{} {}", self.argv.path.join(" "), word.text))?;
        let (usual, usage) = usage::find(&path)?;
        self.argv.path.push(usual.to_owned());
        self.argv.usages.push(usage);
        self.argv.ends.push(self.next);
        Some(usual)
    }

    fn is_program(&self, word: &Word) -> bool {
        let assigned = word.text.split_once('=');
        self.argv
            .usages
            .iter()
            .any(|usage| usage.operands == Some(Role::Run))
            && self.plain_operands <= MAX_SUBCOMMAND_AT
            && self.argv.role() == Role::Run
            && assigned.is_none_or(|(name, _)| name.contains(' '))
            && self.plain_operands >= self.argv.skips()
    }
}
