//! Which words of a command are paths, and what is done to them.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::path_pattern::Access;
use crate::shell::{Argv, Operand, Placing, Role, Takes, Word, WordKind};

const SCRIPT_ENDINGS: [&str; 11] = [
    ".sh", ".bash", ".zsh", ".js", ".cjs", ".mjs", ".ts", ".py", ".rb", ".pl", ".php",
];

/// Past this many, the paths in a patch are not looked up.
const MAX_PATCHED: usize = 2000;

#[derive(Debug, Default)]
pub(super) struct Touches {
    pub(super) reads: Vec<Word>,
    pub(super) writes: Vec<Word>,
    pub(super) removes: Vec<Word>,
    pub(super) may_read: Vec<Word>,
    pub(super) may_write: Vec<Word>,
    /// Read from a revision, as in `HEAD:PATH`. They start at the repository's top.
    pub(super) in_repository: Vec<Word>,
}

impl Touches {
    pub(super) fn of(argv: &Argv<'_>) -> Self {
        let mut touches = Self::default();
        touches.add_operands(argv);
        touches.add_values(argv);
        for word in &argv.words[1..] {
            if let Some(path) = word
                .text
                .strip_prefix("file://")
                .or(word.text.strip_prefix("fileb://"))
            {
                touches.reads.push(word.with_text(path));
            }
        }
        if argv.fills_folder() {
            touches.writes.push(Word::literal("."));
        }
        for words in [
            &mut touches.reads,
            &mut touches.writes,
            &mut touches.removes,
        ] {
            words.retain(|word| !argv.is_remote(word));
        }
        for words in [&mut touches.may_read, &mut touches.may_write] {
            words.retain(|word| !word.text.contains('\n') && !word.text.contains("://"));
        }
        touches
    }

    /// Takes out every word that holds `text`, and returns the most that was done to one.
    pub(super) fn take(&mut self, text: &str) -> Option<Access> {
        let take_from = |words: &mut Vec<Word>| {
            words
                .extract_if(.., |word| word.text.contains(text))
                .count()
                > 0
        };
        let is_read = [&mut self.reads, &mut self.may_read, &mut self.in_repository]
            .map(take_from)
            .contains(&true);
        let is_written = [&mut self.writes, &mut self.may_write, &mut self.removes]
            .map(take_from)
            .contains(&true);
        is_written
            .then_some(Access::Edit)
            .or(is_read.then_some(Access::Read))
    }

    fn add_operands(&mut self, argv: &Argv<'_>) {
        let operands: Vec<&Operand> = argv.own_operands().collect();
        let words = || operands.iter().map(|operand| operand.word.clone());
        match argv.role() {
            Role::Named | Role::Run | Role::RunAfterDashes | Role::Lines => {}
            Role::Keyed => self.add_keyed(&operands),
            Role::Guessed | Role::GuessedWritten => self.add_guesses(argv, &operands),
            Role::Read => self.reads.extend(words()),
            Role::Written => self.writes.extend(words()),
            Role::Removed => self.removes.extend(words()),
            Role::Copied | Role::Moved | Role::Linked => self.add_transfer(argv, words().collect()),
            Role::Archived => {
                self.writes.extend(words().take(1));
                self.reads.extend(words().skip(1));
            }
            Role::Converted => {
                self.reads.extend(words().take(1));
                self.writes.extend(words().skip(1));
            }
            Role::Script => {
                let has_code = argv.values("-c -e -E -p").flatten().next().is_some();
                let script = words().next().filter(|_| !has_code);
                self.reads
                    .extend(script.filter(|script| !is_only_run(argv, script)));
                self.may_read.extend(words().skip(usize::from(!has_code)));
            }
        }
    }

    fn add_guesses(&mut self, argv: &Argv<'_>, operands: &[&Operand]) {
        let writes = argv.role() == Role::GuessedWritten;
        let is_git = argv.program == "git";
        for Operand { word, standing } in operands {
            let inner = word
                .text
                .rsplit_once(['=', '@', ':'])
                .filter(|_| !word.text.contains("://"));
            match (*standing, inner) {
                // `:!PATH` leaves a path out.
                _ if is_git
                    && word.text.starts_with([':'])
                    && word.text[1..].starts_with(['!', '^', '(']) => {}
                // A range of commits.
                (Placing::Plain | Placing::MaybeValue, None) if is_git && is_range(&word.text) => {}
                (Placing::AfterDashes, _) if is_git && writes => self.writes.push(word.clone()),
                (Placing::AfterDashes, _) if is_git => self.reads.push(word.clone()),
                (_, Some((_, path))) if is_git && word.text.contains(':') => {
                    self.in_repository.push(word.with_text(path))
                }
                _ => {
                    let guesses = [word.clone()]
                        .into_iter()
                        .chain(inner.map(|(_, path)| word.with_text(path)));
                    if writes {
                        self.may_write.extend(guesses)
                    } else {
                        self.may_read.extend(guesses)
                    }
                }
            }
        }
    }

    fn add_keyed(&mut self, operands: &[&Operand]) {
        for Operand { word, .. } in operands {
            match word.text.split_once('=') {
                Some(("if", path)) => self.reads.push(word.with_text(path)),
                Some(("of", path)) => self.writes.push(word.with_text(path)),
                _ => {}
            }
        }
    }

    /// The target may be a folder, so the names that the sources would get in it count too.
    fn add_transfer(&mut self, argv: &Argv<'_>, mut sources: Vec<Word>) {
        let folder = argv
            .switches
            .iter()
            .find(|switch| switch.name == "-t" && switch.takes == Takes::Written);
        let target = match folder {
            Some(switch) => switch.value.clone(),
            None if sources.len() > 1 => sources
                .pop()
                .inspect(|target| self.writes.push(target.clone())),
            None => Some(Word::literal(".")),
        };
        for source in &sources {
            self.writes
                .extend(target.as_ref().and_then(|target| arrival(source, target)));
        }
        if argv.mirrors() {
            let is_content = |source: &Word| source.text.ends_with(['/', '.']);
            let is_whole = argv.path.len() > 1 || sources.iter().any(is_content);
            self.removes.extend(target.filter(|_| is_whole));
        }
        // Claude takes an `Edit` rule to be against copying the file, too.
        if argv.program == "cp" {
            self.may_write.extend(sources.iter().cloned());
        }
        if argv.role() == Role::Moved {
            self.removes.extend(sources)
        } else {
            self.reads.extend(sources)
        }
    }

    fn add_values(&mut self, argv: &Argv<'_>) {
        for switch in &argv.switches {
            let Some(value) = &switch.value else { continue };
            let after = |mark| value.text.split_once(mark).map(|(_, rest): (_, &str)| rest);
            match switch.takes {
                Takes::Read => self.reads.push(value.clone()),
                Takes::Written => self.writes.push(value.clone()),
                Takes::Mount => self.may_read.extend(
                    value
                        .text
                        .split([':', ',', '='])
                        .map(|piece| value.with_text(piece)),
                ),
                Takes::Upload => {
                    let path = after("@")
                        .or(after("=<"))
                        .and_then(|rest| rest.split(';').next());
                    self.reads.extend(path.map(|path| value.with_text(path)));
                }
                // As in `git log -L1,9:PATH`.
                Takes::Unknown if argv.program == "git" && value.text.contains(':') => {
                    self.in_repository.extend(
                        value
                            .text
                            .rsplit(':')
                            .next()
                            .map(|path| value.with_text(path)),
                    );
                }
                // A value that is also an operand is judged as one.
                Takes::Unknown
                    if value.text.contains(['/', '.'])
                        && !argv.operands.iter().any(|operand| operand.word == *value) =>
                {
                    self.may_read
                        .push(value.with_text(value.text.trim_start_matches('@')));
                }
                _ => {}
            }
        }
    }
}

/// The path that `source` gets in the folder `target`.
pub(super) fn arrival(source: &Word, target: &Word) -> Option<Word> {
    let name = Path::new(&source.text).file_name()?.to_string_lossy();
    let is_known = source.kind == WordKind::Literal || !name.contains(['$', '*', '?', '[']);
    Some(Word {
        text: format!("{}/{name}", target.text),
        kind: if is_known {
            target.kind
        } else {
            WordKind::Dynamic
        },
        ..target.clone()
    })
}

/// The files that a unified diff changes.
pub(super) fn patched(patch: &Word) -> Vec<Word> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^--- (?:a/)?([^\t\r\n]+).*\n\+\+\+ (?:b/)?([^\t\r\n]+)")
            .expect("the pattern is a constant")
    });
    let headers = HEADER.captures_iter(&patch.text);
    let paths = headers.flat_map(|header| header.extract::<2>().1);
    let files = paths.filter(|path| *path != "/dev/null");
    let mut words: Vec<Word> = files.take(MAX_PATCHED).map(Word::literal).collect();
    if words.len() == MAX_PATCHED {
        words.push(Word::unknown("$(the rest of the patch)"));
    }
    words
}

fn is_range(text: &str) -> bool {
    let ends = text.split_once("..");
    ends.is_some_and(|(from, to)| !from.is_empty() && !from.ends_with('/') && !to.starts_with('/'))
}

/// To run a program is not to read it. A sourced file's values stay in the shell, so there only a
/// tool's own set-up passes, such as `.venv/bin/activate`.
fn is_only_run(argv: &Argv<'_>, script: &Word) -> bool {
    let is_sourced = matches!(argv.program.as_str(), "source" | ".");
    let has_ending = SCRIPT_ENDINGS
        .iter()
        .any(|ending| script.text.ends_with(ending));
    (has_ending && !is_sourced) || script.text.contains("bin/")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::{self, all_usages};

    /// In the notation of the examples.
    fn account(line: &str, names_command: bool) -> String {
        let script = shell::analyse(line);
        let forms = shell::forms(&script.commands[0].words);
        let argv = &forms[0].argv;
        let touches = Touches::of(argv);
        let texts = |words: &[Word]| {
            words
                .iter()
                .map(|word| word.text.as_str())
                .collect::<Vec<_>>()
                .join(" ")
        };
        let operands = argv.operands.iter().map(|operand| operand.word.clone());
        let command: Vec<Word> = [argv.words[0].clone()]
            .into_iter()
            .chain(operands)
            .filter(|_| names_command)
            .collect();
        let started = forms
            .get(1)
            .map(|form| form.argv.words)
            .or(script.commands.get(1).map(|inner| &inner.words[..]));
        let mut guesses = [touches.may_read, touches.may_write].concat();
        guesses.retain(|guess| !touches.reads.contains(guess));
        let facts = [
            ("is", texts(&command)),
            ("runs", texts(started.unwrap_or_default())),
            ("reads", texts(&touches.reads)),
            ("writes", texts(&touches.writes)),
            ("removes", texts(&touches.removes)),
            ("guesses", texts(&guesses)),
        ];
        let stated = facts.iter().filter(|(_, words)| !words.is_empty());
        stated
            .map(|(verb, words)| format!("{verb} {words}"))
            .collect::<Vec<_>>()
            .join("; ")
    }

    #[test]
    fn the_examples_of_every_program_hold() {
        let examples = all_usages().iter().flat_map(|usage| &usage.examples);
        let wrong: Vec<String> = examples
            .map(|(line, expected)| (line, expected, account(line, expected.starts_with("is "))))
            .filter(|(_, expected, found)| *expected != found)
            .map(|(line, expected, found)| format!("{line}: {found:?}, not {expected:?}"))
            .collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}
