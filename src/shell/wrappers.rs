//! Programs that run another program, or a line of text.

use super::argv::{Argv, program_name};
use super::usage::Relation;
use super::word::Word;

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];
/// Each form reads the rest of the line again, so this bounds the time.
const MAX_FORMS: usize = 24;

/// A command, or one that it may start.
pub(crate) struct Form<'w> {
    pub(crate) argv: Argv<'w>,
    /// The steps from the outermost command's folder to the one that this starts in.
    pub(crate) route: Vec<Word>,
    pub(crate) relation: Relation,
    /// A rule for the outermost program is one for this too, as with `npx`.
    pub(crate) is_vouched: bool,
}

/// `words`, and then each part of it that a wrapper may run. Errs towards too many.
pub(crate) fn forms(words: &[Word]) -> Vec<Form<'_>> {
    if words.is_empty() {
        return Vec::new();
    }
    let mut forms = vec![Form {
        argv: Argv::of(words),
        route: Vec::new(),
        relation: Relation::Here,
        is_vouched: true,
    }];
    let mut next = 0;
    while let Some(outer) = forms.get(next) {
        let is_new = |words: &&[Word]| {
            !forms
                .iter()
                .any(|form| std::ptr::eq(form.argv.words, *words))
        };
        let started = outer
            .argv
            .started
            .iter()
            .map(|range| &outer.argv.words[range.clone()]);
        let room = (MAX_FORMS + 1).saturating_sub(forms.len());
        let inner: Vec<Form<'_>> = started
            .filter(is_new)
            .take(room)
            .map(|words| outer.start(words))
            .collect();
        forms.extend(inner);
        next += 1;
    }
    forms
}

pub(super) fn has_too_many(forms: &[Form<'_>]) -> bool {
    forms.len() > MAX_FORMS
}

/// Shell code that a command carries as data.
pub(super) enum Carried {
    Line(Word),
    /// A shell that reads its commands from standard input.
    Input,
}

impl<'w> Form<'w> {
    fn start(&self, words: &'w [Word]) -> Self {
        Self {
            argv: Argv::of(words),
            route: self.inner_route(),
            relation: self.reach(),
            is_vouched: self.is_vouched && self.argv.vouches(),
        }
    }

    /// How what it starts stands to the outermost command.
    pub(super) fn reach(&self) -> Relation {
        match (self.relation, self.argv.relation()) {
            (Relation::Elsewhere, _) | (_, Relation::Here) => self.relation,
            (_, relation) => relation,
        }
    }

    /// The steps to the folder that it works in, after an option such as `-C`.
    pub(crate) fn inner_route(&self) -> Vec<Word> {
        self.route
            .iter()
            .chain(self.argv.folders())
            .cloned()
            .collect()
    }

    /// Whether it gives PowerShell code, or gives cmd a line with cmd's own escapes or variables.
    pub(super) fn speaks_another_shell(&self) -> bool {
        let mut words = self.argv.words[1..]
            .iter()
            .map(|word| word.text.to_lowercase());
        match self.argv.path[0].as_str() {
            "powershell" => {
                let is_inert = |word: &String| {
                    ["-noprofile", "-nologo", "-noninteractive"].contains(&word.as_str())
                };
                let is_no_code = |word: String| {
                    ["-file", "-f", "-version", "--version"].contains(&word.as_str())
                        || (word.ends_with(".ps1") && !word.contains([' ', ';']))
                };
                !words.find(|word| !is_inert(word)).is_some_and(is_no_code)
            }
            "cmd" => words.any(|word| word.contains(['^', '%', '!'])),
            _ => false,
        }
    }

    pub(super) fn carried(&self, is_wrapped: bool) -> Vec<Carried> {
        let words = self.argv.words;
        let line = |word: &Word| Carried::Line(word.clone());
        let own = match program_name(&words[0]).as_str() {
            "eval" => Some(line(&Word::joined(&words[1..]))),
            "trap" => words[1..].iter().find(|word| word.text != "--").map(line),
            // As in `watch 'git push'`.
            _ if is_wrapped && words[0].text.contains(char::is_whitespace) => {
                Some(line(&Word::joined(words)))
            }
            shell if SHELLS.contains(&shell) => shells_code(&words[1..]),
            "ssh" if self.argv.started.is_empty() => Some(Carried::Input),
            _ => None,
        };
        self.argv.lines.iter().map(line).chain(own).collect()
    }
}

fn shells_code(arguments: &[Word]) -> Option<Carried> {
    let mut takes_line = false;
    let mut takes_input = false;
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.text.strip_prefix(['-', '+']) {
            Some("-version" | "-help") => return None,
            Some("-rcfile" | "-init-file") => _ = words.next(),
            Some(flags) if flags.starts_with('-') => {}
            Some(flags) => {
                takes_line |= flags.contains('c');
                takes_input |= flags.contains('s');
                for _ in flags.matches(['o', 'O']) {
                    words.next();
                }
            }
            None if takes_line => return Some(Carried::Line(word.clone())),
            None => {
                let is_input = word.text.starts_with("<(") || word.text == "/dev/stdin";
                return (takes_input || is_input).then_some(Carried::Input);
            }
        }
    }
    Some(Carried::Input)
}

/// The line in `bash -lc LINE`, where the shell is the system's and is told nothing else.
pub(crate) fn unwrap_shell<T: AsRef<str>>(argv: &[T]) -> Option<&str> {
    let [shell, flags @ .., line] = argv else {
        return None;
    };
    let folders = [
        "/bin/",
        "/usr/bin/",
        "/usr/local/bin/",
        "/opt/homebrew/bin/",
        "",
    ];
    let name = folders
        .iter()
        .find_map(|folder| shell.as_ref().strip_prefix(folder))?;
    let flags: Vec<&str> = flags.iter().map(AsRef::as_ref).collect();
    let is_plain = matches!(flags[..], ["-c" | "-lc" | "-ec"] | ["-l" | "-e", "-c"]);
    // fish has a syntax of its own, so what it runs is only guessed at.
    let is_posix = SHELLS.contains(&name) && name != "fish";
    (is_posix && is_plain && !line.as_ref().starts_with(['-', '+'])).then_some(line.as_ref())
}
