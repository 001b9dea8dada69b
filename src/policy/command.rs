//! The parts of a command line: each simple command with the paths it touches, and each
//! redirection.

use std::path::{Path, PathBuf};

use super::arguments::Operands;
use super::invocation::invocation;
use super::part::{Nature, Part, Subject};
use super::rule::GAP;
use super::workspace::Place;
use super::{Disk, FileKind, Folder, Workspace, file_commands, normalise, programs};
use crate::shell::{self, Command, Dirs, Redirection, Script, Word, WordKind};

const HARMLESS_DEVICES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// Where paths are looked up.
#[derive(Clone, Copy)]
pub(super) struct Ground<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) disk: &'a dyn Disk,
}

/// The script of `line`, with `env` ahead of each command and without harmless redirections.
pub(super) fn parse(line: &str, env: &[String]) -> Script {
    let mut script = shell::analyse(line);
    for command in &mut script.commands {
        command
            .prefix
            .splice(0..0, env.iter().map(|assignment| Word::literal(assignment)));
    }
    // `/dev/stdout` reopens whatever was redirected there, for writing.
    let redirects_input = script
        .redirections
        .iter()
        .any(|redirection| !redirection.writes && !is_device(&redirection.target));
    script
        .redirections
        .retain(|Redirection { target, writes, .. }| {
            !is_device(target)
                || (*writes
                    && target.text != "/dev/null"
                    && (redirects_input || target.text == "/dev/stdin"))
        });
    script
}

pub(super) fn parts(line: &str, script: &Script, folder: &Folder, ground: Ground<'_>) -> Vec<Part> {
    let start = match folder {
        Folder::At(path) => Some(ground.workspace.absolute(path)),
        Folder::Unknown => None,
    };
    let mut parts: Vec<Part> = Vec::new();
    for command in &script.commands {
        // An earlier part may create a file whose name a wildcard then turns into a flag.
        let files_may_appear = script
            .redirections
            .iter()
            .any(|redirection| redirection.writes)
            || parts.iter().any(|part| part.nature != Nature::Reads);
        let outermost = command
            .outer
            .map_or(command, |outer| &script.commands[outer]);
        let site = Site::new(start.as_deref(), &command.dirs, ground);
        parts.push(site.command(command, outermost, files_may_appear));
    }
    for redirection in &script.redirections {
        parts.push(Site::new(start.as_deref(), &redirection.dirs, ground).redirection(redirection));
    }
    blur_arrivals(&mut parts);
    if script.doubt.is_some_and(|doubt| doubt.blind) {
        parts.push(Part::new(line, Subject::Files, Nature::Unproved));
    }
    parts
}

/// A folder that the line itself moves, copies or links into place may hold anything, links too.
fn blur_arrivals(parts: &mut [Part]) {
    let mut arrivals: Vec<PathBuf> = Vec::new();
    for part in parts {
        for place in part.reads.iter_mut().chain(&mut part.writes) {
            place.real.take_if(|real| {
                arrivals
                    .iter()
                    .any(|arrival| real.starts_with(arrival) && real != arrival)
            });
        }
        let program = part
            .invocation()
            .and_then(|invocation| invocation.forms.last()?.words.split(GAP).next());
        if matches!(program, Some("mv" | "cp" | "ln")) {
            arrivals.extend(
                part.writes
                    .iter()
                    .filter(|place| place.entry == FileKind::Missing)
                    .filter_map(|place| place.real.clone()),
            );
        }
    }
}

fn is_device(word: &Word) -> bool {
    HARMLESS_DEVICES.contains(&word.text.as_str())
}

/// The folders in which one command may run; none if they cannot be known.
struct Site<'a> {
    folders: Vec<PathBuf>,
    ground: Ground<'a>,
}

impl<'a> Site<'a> {
    fn new(start: Option<&Path>, dirs: &Dirs, ground: Ground<'a>) -> Self {
        let mut site = Self {
            folders: Vec::new(),
            ground,
        };
        for route in dirs.routes().unwrap_or_default() {
            let Some(start) = start else { break };
            // `cd` tidies its operand before it looks at the disk; the start may be taken either
            // way.
            let real_start = if route.is_empty() {
                None
            } else {
                ground.disk.resolve(start).map(|resolved| resolved.path)
            };
            for from in [start].into_iter().chain(real_start.as_deref()) {
                let folder = route
                    .iter()
                    .fold(from.to_owned(), |folder, step| site.join(&folder, step));
                site.folders.extend([normalise(&folder), folder]);
            }
        }
        site.folders.sort();
        site.folders.dedup();
        site
    }

    fn join(&self, folder: &Path, word: &Word) -> PathBuf {
        if word.from_home {
            self.ground.workspace.absolute(Path::new(&word.text))
        } else {
            folder.join(&word.text)
        }
    }

    fn places(&self, word: &Word) -> Vec<Place> {
        let is_absolute = word.from_home || Path::new(&word.text).is_absolute();
        if word.kind != WordKind::Literal || (self.folders.is_empty() && !is_absolute) {
            let at_home = word
                .text
                .strip_prefix("$HOME/")
                .map(|rest| self.ground.workspace.landmarks.home.join(rest));
            return vec![Place::unknown(
                at_home
                    .as_deref()
                    .and_then(Path::to_str)
                    .unwrap_or(&word.text),
            )];
        }
        let root = [PathBuf::from("/")];
        let folders = if is_absolute {
            &root[..]
        } else {
            &self.folders
        };
        let mut places: Vec<Place> = folders
            .iter()
            .flat_map(|folder| {
                self.ground
                    .workspace
                    .locate(&self.join(folder, word), self.ground.disk)
            })
            .collect();
        places.dedup();
        places
    }

    fn all_places(&self, words: &[Word]) -> Vec<Place> {
        words.iter().flat_map(|word| self.places(word)).collect()
    }

    /// For a program that only reads or writes the content of its operands.
    fn files(&self, words: &[Word]) -> Vec<Place> {
        words
            .iter()
            .filter(|word| !is_device(word))
            .flat_map(|word| self.places(word))
            .collect()
    }

    /// Replaces a pattern with the names that it matches now, so that they are judged like any
    /// others.
    fn expand(&self, word: &Word, files_may_appear: bool) -> Vec<Word> {
        let unknown = || {
            vec![Word {
                kind: WordKind::Dynamic,
                ..word.clone()
            }]
        };
        if word.kind != WordKind::Pattern {
            return vec![word.clone()];
        }
        if self.folders.is_empty() || (files_may_appear && word.text.starts_with(['*', '?'])) {
            return unknown();
        }
        let pattern = if word.from_home {
            self.join(Path::new(""), word)
        } else {
            word.text.clone().into()
        };
        let mut names = Vec::new();
        for folder in &self.folders {
            match self.ground.disk.expand(folder, &pattern.to_string_lossy()) {
                Some(found) if found.is_empty() => {
                    names.push(pattern.to_string_lossy().into_owned())
                }
                Some(found) => names.extend(found),
                None => return unknown(),
            }
        }
        names.iter().map(|name| Word::literal(name)).collect()
    }

    fn command(&self, command: &Command, outermost: &Command, files_may_appear: bool) -> Part {
        let words: Vec<Word> = command
            .words
            .iter()
            .flat_map(|word| self.expand(word, files_may_appear))
            .collect();
        let text = shell::spell(command.prefix.iter().chain(&command.words));
        let mut part = Part::new(
            text,
            Subject::Command(invocation(command, &words, outermost)),
            Nature::Unproved,
        );
        let is_plain =
            command.prefix.is_empty() && (command.outer.is_none() || outermost.is_plain_shell);
        if command.is_plain_shell && is_plain {
            part.nature = Nature::Reads;
        } else if is_plain && let Some(Operands { reads, writes }) = programs::prove(&words) {
            part.nature = if writes.is_empty() {
                Nature::Reads
            } else {
                Nature::Edits
            };
            (part.reads, part.writes) = (self.files(&reads), self.all_places(&writes));
        } else {
            for form in shell::forms(&words) {
                match programs::prove(form) {
                    Some(Operands { reads, writes }) => {
                        part.reads.extend(self.files(&reads));
                        part.writes.extend(self.all_places(&writes));
                    }
                    None => part
                        .writes
                        .extend(self.files(&file_commands::likely_writes(form))),
                }
            }
            part.mentions = self.files(&mentioned(&words));
        }
        part
    }

    fn redirection(&self, redirection: &Redirection) -> Part {
        let places = self.all_places(&self.expand(&redirection.target, false));
        let target = redirection.target.spelling();
        if redirection.writes {
            Part {
                writes: places,
                ..Part::new(format!("> {target}"), Subject::Files, Nature::Edits)
            }
        } else {
            Part {
                reads: places,
                ..Part::new(format!("< {target}"), Subject::Files, Nature::Reads)
            }
        }
    }
}

/// The working folder, and every word or value in one that could be a path.
fn mentioned(words: &[Word]) -> Vec<Word> {
    let mut paths = vec![Word::literal(".")];
    let program = words
        .first()
        .filter(|program| program.text.starts_with('.') || program.from_home);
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
        if let Some((_, value)) = word.text.rsplit_once(['=', '@', ':'])
            && !word.text.contains(' ')
        {
            let from_home = value.starts_with("~/");
            paths.push(Word {
                text: value.to_owned(),
                kind: if from_home {
                    WordKind::Literal
                } else {
                    word.kind
                },
                from_home,
            });
        }
    }
    paths
}
