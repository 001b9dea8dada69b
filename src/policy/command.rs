//! The parts of a command line: each simple command with the paths it touches, and each redirection.

use std::path::{Path, PathBuf};

use super::part::{Form, Invocation, Nature, Part, Parts, Subject};
use super::programs::{self, Operands};
use super::rule::GAP;
use super::workspace::Place;
use super::{Case, Folder, file_commands, normalise};
use crate::shell::{self, Command, Dirs, Redirection, Word, WordKind};

const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// Options of git's own that take the next word.
const GIT_VALUED: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/// Interpreters, with the letters of the flags that make them run their argument.
const INLINE_CODE: [(&str, &str); 10] = [
    ("python", "c"),
    ("node", "ep"),
    ("bun", "ep"),
    ("tsx", "ep"),
    ("deno", ""),
    ("perl", "eE"),
    ("ruby", "e"),
    ("php", "r"),
    ("lua", "e"),
    ("osascript", "e"),
];

pub(super) fn parts(line: &str, folder: &Folder, env: &[String], case: &Case<'_>) -> Parts {
    let mut script = shell::analyse(line);
    for command in &mut script.commands {
        command.prefix.splice(0..0, env.iter().map(|assignment| Word::literal(assignment)));
    }
    let start = match folder {
        Folder::At(path) => Some(case.workspace.absolute(path)),
        Folder::Unknown => None,
    };
    let mut parts = Vec::new();
    for command in &script.commands {
        // An earlier part may create a file whose name a wildcard then turns into a flag.
        let files_may_appear = !script.redirections.iter().all(|redirection| is_device(&redirection.target))
            || parts.iter().any(|part: &Part| part.nature != Nature::Reads);
        let site = Site::new(start.as_deref(), &command.dirs, case);
        parts.push(site.command(
            command,
            command.outer.map_or(command, |outer| &script.commands[outer]),
            files_may_appear,
        ));
    }
    let redirections = script.redirections.iter().filter(|redirection| !is_device(&redirection.target));
    parts
        .extend(redirections.map(|redirection| {
            Site::new(start.as_deref(), &redirection.dirs, case).redirection(redirection)
        }));
    if script.doubt.is_some_and(|doubt| doubt.blind) {
        parts.push(Part::new(line, Subject::Files, Nature::Unproved));
    }
    Parts { parts, doubt: script.doubt }
}

fn is_device(word: &Word) -> bool {
    HARMLESS_DEVICES.contains(&word.text.as_str())
}

/// The folders in which one command may run; none if they cannot be known.
struct Site<'a> {
    folders: Vec<PathBuf>,
    case: &'a Case<'a>,
}

impl<'a> Site<'a> {
    fn new(start: Option<&Path>, dirs: &Dirs, case: &'a Case<'a>) -> Self {
        let mut site = Self { folders: Vec::new(), case };
        for route in dirs.routes().unwrap_or_default() {
            let Some(start) = start else { break };
            // `cd` tidies its operand before it looks at the disk; the start may be taken either way.
            let real_start =
                case.disk.resolve(start).filter(|_| !route.is_empty()).map(|resolved| resolved.path);
            for from in [start].into_iter().chain(real_start.as_deref()) {
                let folder = route.iter().fold(from.to_owned(), |folder, step| site.join(&folder, step));
                site.folders.extend([normalise(&folder), folder]);
            }
        }
        site.folders.sort();
        site.folders.dedup();
        site
    }

    fn join(&self, folder: &Path, word: &Word) -> PathBuf {
        if word.from_home {
            self.case.workspace.absolute(Path::new(&word.text))
        } else {
            folder.join(&word.text)
        }
    }

    fn places(&self, word: &Word) -> Vec<Place> {
        if is_device(word) {
            return Vec::new();
        }
        let is_absolute = word.from_home || Path::new(&word.text).is_absolute();
        if word.kind != WordKind::Literal || (self.folders.is_empty() && !is_absolute) {
            let at_home =
                word.text.strip_prefix("$HOME/").map(|rest| self.case.workspace.landmarks.home.join(rest));
            return vec![Place::unknown(at_home.as_deref().and_then(Path::to_str).unwrap_or(&word.text))];
        }
        let root = [PathBuf::from("/")];
        let folders = if is_absolute { &root[..] } else { &self.folders };
        let mut places: Vec<Place> = folders
            .iter()
            .flat_map(|folder| self.case.workspace.locate(&self.join(folder, word), self.case.disk))
            .collect();
        places.dedup();
        places
    }

    fn all_places(&self, words: &[Word]) -> Vec<Place> {
        words.iter().flat_map(|word| self.places(word)).collect()
    }

    /// Replaces a pattern with the names that it matches now, so that they are judged like any others.
    fn expand(&self, word: &Word, files_may_appear: bool) -> Vec<Word> {
        let unknown = || vec![Word { kind: WordKind::Dynamic, ..word.clone() }];
        if word.kind != WordKind::Pattern {
            return vec![word.clone()];
        }
        if self.folders.is_empty() || (files_may_appear && word.text.starts_with(['*', '?'])) {
            return unknown();
        }
        let pattern = if word.from_home { self.join(Path::new(""), word) } else { word.text.clone().into() };
        let mut names = Vec::new();
        for folder in &self.folders {
            match self.case.disk.expand(folder, &pattern.to_string_lossy()) {
                Some(found) if found.is_empty() => names.push(pattern.to_string_lossy().into_owned()),
                Some(found) => names.extend(found),
                None => return unknown(),
            }
        }
        names.iter().map(|name| Word::literal(name)).collect()
    }

    fn command(&self, command: &Command, outermost: &Command, files_may_appear: bool) -> Part {
        let words: Vec<Word> =
            command.words.iter().flat_map(|word| self.expand(word, files_may_appear)).collect();
        let text =
            command.prefix.iter().chain(&command.words).map(Word::spelling).collect::<Vec<_>>().join(" ");
        let mut part =
            Part::new(text, Subject::Command(invocation(command, &words, outermost)), Nature::Unproved);
        let is_plain = command.prefix.is_empty() && (command.outer.is_none() || outermost.is_plain_shell);
        if command.is_plain_shell && is_plain {
            part.nature = Nature::Reads;
        } else if let Some(Operands { reads, writes }) = programs::prove(&words).filter(|_| is_plain) {
            part.nature = if writes.is_empty() { Nature::Reads } else { Nature::Edits };
            (part.reads, part.writes) = (self.all_places(&reads), self.all_places(&writes));
        } else {
            for form in shell::forms(&words) {
                match programs::prove(form) {
                    Some(Operands { reads, writes }) => {
                        part.reads.extend(self.all_places(&reads));
                        part.writes.extend(self.all_places(&writes));
                    }
                    None => part.writes.extend(self.all_places(&file_commands::likely_writes(form))),
                }
            }
            part.mentions = self.all_places(&mentioned(&words));
        }
        part
    }

    fn redirection(&self, redirection: &Redirection) -> Part {
        let places = self.all_places(&self.expand(&redirection.target, false));
        let target = redirection.target.spelling();
        if redirection.writes {
            Part { writes: places, ..Part::new(format!("> {target}"), Subject::Files, Nature::Edits) }
        } else {
            Part { reads: places, ..Part::new(format!("< {target}"), Subject::Files, Nature::Reads) }
        }
    }
}

/// The working folder, and every word or value in one that could be a path.
fn mentioned(words: &[Word]) -> Vec<Word> {
    let mut paths = vec![Word::literal(".")];
    let program = words.first().filter(|program| program.text.starts_with('.') || program.from_home);
    for word in words
        .iter()
        .skip(1)
        .chain(program)
        .filter(|word| !word.text.contains('\n') && !word.text.contains("://"))
    {
        if !word.text.starts_with('-') {
            paths.push(word.clone());
        }
        // As in `--file=PATH`, `-d @PATH` and `git show HEAD:PATH`.
        if let Some((_, value)) = word.text.rsplit_once(['=', '@', ':']).filter(|_| !word.text.contains(' '))
        {
            let from_home = value.starts_with("~/");
            paths.push(Word {
                text: value.to_owned(),
                kind: if from_home { WordKind::Literal } else { word.kind },
                from_home,
            });
        }
    }
    paths
}

fn joined<'w>(words: impl IntoIterator<Item = &'w Word>) -> String {
    words.into_iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(GAP)
}

fn invocation(command: &Command, expanded: &[Word], outermost: &Command) -> Invocation {
    let mut spellings = vec![[&command.prefix[..], &command.words].concat()];
    for form in shell::forms(&command.words).into_iter().chain(shell::forms(expanded)) {
        let program = Word::literal(&shell::program_name(&form[0]));
        let arguments = if program.text == "git" { without_git_options(&form[1..]) } else { &form[1..] };
        spellings.extend([form.to_vec(), [&[program], arguments].concat()]);
    }
    let mut forms = Vec::new();
    for words in &spellings {
        let expansion = words.iter().position(|word| word.kind == WordKind::Dynamic).filter(|at| *at > 0);
        let form = Form { words: joined(words), known: expansion.map(|at| joined(&words[..at]) + GAP) };
        if !forms.contains(&form) {
            forms.push(form);
        }
    }
    let steers_gate = |form: &Form| {
        ["acp-gate\0trust", "acp-gate\0rules\0"].iter().any(|start| form.words.starts_with(start))
    };
    Invocation {
        exact: joined(outermost.prefix.iter().chain(&outermost.words)),
        assignments: outermost.prefix.len(),
        words: [&outermost.prefix[..], &outermost.words].concat(),
        steers_gate: forms.iter().any(steers_gate),
        runs_inline_code: (0..command.words.len()).any(|at| runs_inline_code(&command.words[at..], at == 0)),
        forms,
    }
}

fn without_git_options(mut arguments: &[Word]) -> &[Word] {
    while let Some(option) = arguments.first().filter(|word| word.text.starts_with('-')) {
        arguments = arguments
            .get(if GIT_VALUED.contains(&option.text.as_str()) { 2 } else { 1 }..)
            .unwrap_or_default();
    }
    arguments
}

/// Tried at every word, since `uv run python -c …` is inline code too.
fn runs_inline_code(words: &[Word], is_program: bool) -> bool {
    let program = shell::program_name(&words[0]);
    let family = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let Some((_, letters)) = INLINE_CODE.iter().find(|(name, _)| *name == family) else { return false };
    let takes_code = |word: &Word| match word.text.strip_prefix('-') {
        Some("") => true,
        Some(long) if long.starts_with('-') => long.starts_with("-eval") || long.starts_with("-print"),
        Some(flags) => flags.contains(|flag| letters.contains(flag)),
        None => word.text == "eval",
    };
    // Without a script it runs its standard input.
    (is_program && words.len() == 1) || words[1..].iter().any(takes_code)
}
