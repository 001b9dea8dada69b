//! A command's words as its program reads them: options, subcommands and operands.

use std::ops::Range;

use super::usage::{self, Names, Relation, Role, Usage};
use super::word::{Word, WordKind};

pub(crate) struct Argv<'w> {
    pub(crate) words: &'w [Word],
    pub(crate) program: String,
    /// Its entry in the tables, as in `["git", "push"]`.
    pub(crate) path: Vec<String>,
    pub(crate) switches: Vec<Switch>,
    pub(crate) operands: Vec<Operand>,
    /// Its own `--` is given.
    pub(crate) has_dashes: bool,
    /// Where in `words` a command that it starts may lie.
    pub(super) started: Vec<Range<usize>>,
    /// Lines for a shell.
    pub(super) lines: Vec<Word>,
    /// One for each step of `path`. None for an unknown program.
    usages: Vec<&'static Usage>,
    /// Where in `words` each step of `path` ends.
    ends: Vec<usize>,
}

/// An option.
#[derive(Debug)]
pub(crate) struct Switch {
    /// In its usual spelling.
    pub(crate) name: String,
    /// Of an unknown option, the word after it.
    pub(crate) value: Option<Word>,
    pub(crate) takes: Takes,
    /// It stands ahead of every operand and subcommand.
    pub(crate) is_leading: bool,
    /// It is meant for this program, and not for a script or a command that this one starts.
    pub(crate) is_own: bool,
}

/// What an option takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Takes {
    Nothing,
    Text,
    Read,
    Written,
    /// Text that may hold paths, as in `./src:/app`.
    Mount,
    /// Text in which `@` leads a file that is read.
    Upload,
    Folder,
    Line,
    /// The words after it are a command.
    Command,
    /// The words after it, joined, are a line.
    RestAsLine,
    Unknown,
}

#[derive(Debug)]
pub(crate) struct Operand {
    pub(crate) word: Word,
    pub(crate) standing: Placing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placing {
    Subcommand,
    Plain,
    /// It follows an unknown option, whose value it may be.
    MaybeValue,
    AfterDashes,
    /// It belongs to a command that this one starts.
    Started,
}

/// The name of a program, with no folder, Windows extension or npm version.
pub(crate) fn program_name(word: &Word) -> String {
    let file = word.text.rsplit(['/', '\\']).next().unwrap_or_default();
    let file = file
        .split_once('@')
        .map_or(file, |(name, _)| name)
        .to_lowercase();
    let extensions = [".exe", ".cmd", ".bat"];
    let bare = extensions
        .iter()
        .find_map(|extension| file.strip_suffix(extension));
    bare.unwrap_or(&file).to_owned()
}

/// As `python3.12` is `python`.
fn unversioned(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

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

    pub(crate) fn is_known(&self) -> bool {
        !self.usages.is_empty()
    }

    /// Whether any of these options is given.
    pub(crate) fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }

    /// What is given to each use of these options.
    pub(crate) fn values(&self, names: &str) -> impl Iterator<Item = Option<&Word>> {
        let is_named = move |switch: &&Switch| {
            switch.is_own && names.split(' ').any(|name| name == switch.name)
        };
        self.switches
            .iter()
            .filter(is_named)
            .map(|switch| switch.value.as_ref())
    }

    /// Each step to the folder that it works in.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Word> {
        let switches = self
            .switches
            .iter()
            .filter(|switch| switch.takes == Takes::Folder);
        switches.filter_map(|switch| switch.value.as_ref())
    }

    pub(crate) fn role(&self) -> Role {
        let listed = self.usages.iter().rev().find_map(|usage| usage.operands);
        match listed {
            _ if self.gives(|usage| &usage.written_with) => Role::Written,
            _ if self.gives(|usage| &usage.named_with) => Role::Named,
            Some(role) => role,
            None if self.is_known() => Role::Named,
            None => Role::GuessedWritten,
        }
    }

    /// The operands that [`Self::role`] is about.
    pub(crate) fn own_operands(&self) -> impl Iterator<Item = &Operand> {
        let own = self.operands.iter();
        own.filter(|operand| !matches!(operand.standing, Placing::Subcommand | Placing::Started))
            .skip(self.skips())
    }

    /// Whether it goes into the folders among its operands.
    pub(crate) fn is_recursive(&self) -> bool {
        self.gives(|usage| &usage.recursive_with)
            || self.usage().is_some_and(|usage| usage.recursive)
    }

    /// Whether it writes into the folder that an option sends it to.
    pub(crate) fn fills_folder(&self) -> bool {
        self.gives(|usage| &usage.fills_folder_with) && self.folders().next().is_some()
    }

    /// Whether it removes from its target what the source lacks.
    pub(crate) fn mirrors(&self) -> bool {
        self.gives(|usage| &usage.mirrors_with)
    }

    /// Whether `word` names a place on another machine, as `host:path` and `s3://bucket` do.
    pub(crate) fn is_remote(&self, word: &Word) -> bool {
        let host = word.text.split_once(':').map(|(host, _)| host);
        self.usage().is_some_and(|usage| usage.remotes)
            && host.is_some_and(|host| !host.starts_with(['.', '/', '~']))
    }

    /// Whether it applies a patch from its input.
    pub(crate) fn patches(&self) -> bool {
        self.usage().is_some_and(|usage| usage.patches)
    }

    /// Other commands that come to the same, as `docker rm a` for `docker container rm a`.
    pub(crate) fn synonyms(&self) -> Vec<Vec<Word>> {
        let respelt = |start: Vec<String>, end: usize| {
            let start = start.iter().map(|text| Word::literal(text));
            // As in `minikube kubectl -- get pods`.
            let rest = self.words[end..]
                .iter()
                .skip_while(|word| word.text == "--");
            start.chain(rest.cloned()).collect()
        };
        let mut synonyms = Vec::new();
        let family = unversioned(&self.program);
        if self.is_known() && family != self.program && !family.is_empty() {
            synonyms.push(respelt(vec![family.to_owned()], 1));
        }
        let mut steps = self.usages.iter().zip(&self.ends).rev();
        if let Some((usage, end)) = steps.find(|(usage, _)| !usage.means.is_empty())
            && (usage.means_with.is_empty() || self.gives(|usage| &usage.means_with))
        {
            let start = usage.means.iter();
            let start = start.map(|word| word.replace("$0", &self.program));
            synonyms.push(respelt(start.collect(), *end));
        }
        synonyms
    }

    /// Whether each operand is a job by itself, as make's targets are.
    pub(crate) fn has_any_order(&self) -> bool {
        self.usage().is_some_and(|usage| usage.any_order)
    }

    /// The options that a rule must spell out to allow them.
    pub(crate) fn grave_switches(&self) -> impl Iterator<Item = &str> {
        let names = self.switches.iter().map(|switch| switch.name.as_str());
        names.filter(|name| {
            self.usage()
                .is_some_and(|usage| usage.must_be_named.has(name))
        })
    }

    /// Whether an unknown option may be short for `usual`, as `--forc` is.
    pub(crate) fn may_abbreviate(&self, usual: &str) -> bool {
        let pairs = self.scopes().flat_map(|usage| usage.same.pairs());
        let mut spellings = pairs
            .filter(|(_, name)| *name == usual)
            .map(|(other, _)| other)
            .chain([usual]);
        spellings.any(|spelling| {
            self.switches.iter().any(|switch| {
                switch.takes == Takes::Unknown
                    && switch.name.len() > 2
                    && spelling.starts_with(&switch.name)
            })
        })
    }

    /// Whether an option hands it a line for a shell, which a rule for it does not cover.
    pub(crate) fn carries_unvouched_line(&self) -> bool {
        !self.lines.is_empty() && !self.vouches()
    }

    fn knows(&self, name: &str) -> bool {
        self.takes(name) != Takes::Unknown
    }

    pub(super) fn relation(&self) -> Relation {
        self.usage().map(|usage| usage.reach).unwrap_or_default()
    }

    /// Whether a rule for this program is one for whatever it starts.
    pub(super) fn vouches(&self) -> bool {
        self.usages.iter().any(|usage| usage.vouches)
    }

    fn usage(&self) -> Option<&'static Usage> {
        self.usages.last().copied()
    }

    fn skips(&self) -> usize {
        match self.usage() {
            Some(usage) if !self.gives(|usage| &usage.instead_of_first) => usage.skips,
            _ => 0,
        }
    }

    fn gives(&self, names: impl Fn(&Usage) -> &Names) -> bool {
        let mut own = self.switches.iter().filter(|switch| switch.is_own);
        self.usage()
            .is_some_and(|usage| own.any(|switch| names(usage).has(&switch.name)))
    }

    /// The usages whose options count at this point, the nearest first.
    fn scopes(&self) -> impl Iterator<Item = &'static Usage> {
        let nearest_first = self.usages.iter().rev().copied().enumerate();
        nearest_first
            .filter(|(distance, usage)| {
                !usage.leading_options || (*distance == 0 && !self.has_plain_operand())
            })
            .map(|(_, usage)| usage)
    }

    fn has_plain_operand(&self) -> bool {
        self.operands
            .iter()
            .take(MAX_SUBCOMMAND_AT)
            .any(|operand| operand.standing == Placing::Plain)
    }

    /// Commas join the options that one stands for.
    pub(crate) fn usual(&self, name: &str) -> String {
        let mut pairs = self.scopes().flat_map(|usage| usage.same.pairs());
        let usual = pairs.find(|(other, _)| *other == name);
        usual.map_or(name, |(_, usual)| usual).to_owned()
    }

    fn takes(&self, name: &str) -> Takes {
        let name = self.usual(name);
        let listed = self.scopes().find_map(|usage| {
            let lists = [
                (&usage.flags, Takes::Nothing),
                (&usage.valued, Takes::Text),
                (&usage.reads, Takes::Read),
                (&usage.writes, Takes::Written),
                (&usage.mounts, Takes::Mount),
                (&usage.uploads, Takes::Upload),
                (&usage.folder, Takes::Folder),
                (&usage.line, Takes::Line),
                (&usage.runs, Takes::Command),
                (&usage.line_from, Takes::RestAsLine),
            ];
            let mut lists = lists.into_iter();
            lists
                .find(|(names, _)| names.has(&name))
                .map(|(_, takes)| takes)
        });
        let mut respelt = self.scopes().flat_map(|usage| usage.same.pairs());
        let is_flag = respelt.any(|(_, usual)| usual == name);
        listed.unwrap_or(if is_flag {
            Takes::Nothing
        } else {
            Takes::Unknown
        })
    }
}

/// No subcommand is looked for among later operands.
const MAX_SUBCOMMAND_AT: usize = 32;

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
        if self.argv.role() == Role::Lines {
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
