//! A command's words as its program reads them: options, subcommands and operands.

mod splitter;

use std::ops::Range;

use super::usage::{Names, Relation, Role, Usage};
use super::word::Word;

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
pub(crate) fn unversioned(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

impl Argv<'_> {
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
        let names = self.usage().map(names).filter(|names| !names.is_empty());
        names.is_some_and(|names| own.any(|switch| names.has(&switch.name)))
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
