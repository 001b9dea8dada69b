//! Proves from `programs.toml` that a command only reads, or only edits its operands.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::Deserialize;

use super::arguments::{Arguments, Operands, listed};
use super::{awk, remote, sed, transfer};
use crate::shell::{Word, WordKind};

static PROGRAMS: LazyLock<HashMap<String, Arc<Program>>> = LazyLock::new(|| {
    let table: HashMap<String, Program> =
        toml::from_str(include_str!("programs.toml")).expect("a test reads the table");
    let mut by_name = HashMap::new();
    for (name, program) in table {
        let program = Arc::new(program);
        let others = program
            .also
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        by_name.extend(
            others
                .chain([&*name])
                .map(|name| (name.to_owned(), program.clone())),
        );
    }
    by_name
});

/// The most words in an entry's name.
const MAX_NAME_WORDS: usize = 3;

/// Options that only choose where a client looks, and that may stand ahead of its subcommand.
const SELECTORS: [(&str, &str); 4] = [
    ("gh", "-R --repo"),
    ("kubectl", "-n --namespace --context"),
    ("docker", "-f --file -p --project-name --profile"),
    ("docker-compose", "-f --file -p --project-name --profile"),
];

/// Takes the place of a number or a commit in a proof.
const SOME_NUMBER: &str = "9081726354";

/// The head of `programs.toml` explains each field.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Program {
    also: String,
    flags: String,
    valued: String,
    files: String,
    attached: String,
    numeric: bool,
    any_flag: bool,
    any_option_but: Option<String>,
    remote: bool,
    unless_file: String,
    no_clusters: bool,
    flags_first: bool,
    operands: Shape,
    instead_of_pattern: String,
    lists_with: String,
    only: Option<OperandPattern>,
    never: Option<OperandPattern>,
    proved: Vec<String>,
    unproved: Vec<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct OperandPattern(Regex);

impl TryFrom<String> for OperandPattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Regex::new(&pattern).map(Self)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Shape {
    #[default]
    Paths,
    OnePath,
    Folder,
    Text,
    None,
    PatternThenPaths,
    Revisions,
    Formats,
    Names,
    OneName,
    Sed,
    Awk,
    GithubApi,
    Urls,
    MadeExecutable,
    Edited,
    Copied,
    Moved,
}

/// The paths that `words` reads and writes, if it provably does nothing else.
pub(super) fn prove(words: &[Word]) -> Option<Operands> {
    if !words.iter().any(|word| word.is_tame || is_stream(word)) {
        return prove_as_given(words);
    }
    // A substitution that fails gives nothing, and the words after it move up.
    let mut found = prove_as_given(&filled(words, SOME_NUMBER))?;
    let if_empty = prove_as_given(&filled(words, "")).or_else(|| {
        let first = words.iter().position(|word| word.is_tame)?;
        let is_last_word =
            first + 1 == words.len() && Word::STAND_INS.contains(&&*words[first].text);
        is_last_word.then(Operands::default)
    })?;
    // `seq` gives several.
    let several: Vec<Word> = words
        .iter()
        .flat_map(|word| vec![word.clone(); if word.is_tame { 3 } else { 1 }])
        .collect();
    prove_as_given(&filled(&several, SOME_NUMBER))?;
    let names_file = |path: &Word| path.text.contains(SOME_NUMBER);
    let is_git = words[0].text == "git";
    (is_git || !found.reads.iter().chain(&found.writes).any(names_file)).then_some(())?;
    found.reads.extend(if_empty.reads);
    found.writes.extend(if_empty.writes);
    Some(found)
}

fn is_stream(word: &Word) -> bool {
    word.kind == WordKind::Dynamic && word.text == Word::STREAM
}

fn filled(words: &[Word], value: &str) -> Vec<Word> {
    let fill = |word: &Word| {
        if is_stream(word) {
            return Some(Word::literal("/dev/stdin"));
        } else if !word.is_tame {
            return Some(word.clone());
        }
        let text = Word::STAND_INS
            .iter()
            .fold(word.text.clone(), |text, kind| text.replace(kind, value));
        (!text.is_empty()).then(|| Word {
            from_home: word.from_home,
            ..Word::literal(&text)
        })
    };
    words.iter().filter_map(fill).collect()
}

fn prove_as_given(words: &[Word]) -> Option<Operands> {
    let (name, rest) = words.split_first()?;
    if name.text == "git" {
        return git(rest);
    }
    let words = without_selectors(words);
    let (name, program, length) = entry(&words)?;
    let mut found = program.prove(&words[length..])?;
    found.unless_file = &program.unless_file;
    if program.remote {
        // As in `kubectl get -o go-template-file=PATH`.
        let reads_file = |word: &Word| {
            word.text.contains("template-file")
                || word.text.contains("path-file")
                || word.text.contains("columns-file")
        };
        (!words.iter().any(reads_file)).then_some(())?;
        found
            .remote
            .get_or_insert_default()
            .splice(0..0, name.split(' ').map(str::to_owned));
    }
    Some(found)
}

/// The entry with the longest name that `words` start with, and how many words that takes.
fn entry(words: &[Word]) -> Option<(&'static str, &'static Program, usize)> {
    let is_plain = |word: &&Word| word.kind == WordKind::Literal && !word.text.contains(' ');
    let texts: Vec<&str> = words
        .iter()
        .take(MAX_NAME_WORDS)
        .take_while(is_plain)
        .map(|word| &*word.text)
        .collect();
    (1..=texts.len()).rev().find_map(|length| {
        let (name, program) = PROGRAMS.get_key_value(&texts[..length].join(" "))?;
        Some((name.as_str(), &**program, length))
    })
}

fn without_selectors(words: &[Word]) -> Vec<Word> {
    let mut words = words.to_vec();
    let Some((program, options)) = SELECTORS.iter().find(|(name, _)| *name == words[0].text) else {
        return words;
    };
    let at = match words.get(1) {
        Some(word) if *program == "docker" && word.text == "compose" => 2,
        _ if *program == "docker" => return words,
        _ => 1,
    };
    while let Some([option, value]) = words.get(at..at + 2)
        && listed(options, &option.text)
        && value.kind == WordKind::Literal
    {
        words.drain(at..at + 2);
    }
    words
}

/// Whether the table has the program. If such a command is not proved, its flags are why.
pub(super) fn is_listed(words: &[Word]) -> bool {
    entry(words).is_some_and(|(_, program, _)| !program.remote)
}

/// The option that keeps a program of the table from being proved, if one alone does.
pub(super) fn unknown_option(words: &[Word]) -> Option<&Word> {
    let (.., length) = entry(words)?;
    let without = |at: usize| [&words[..at], &words[at + 1..]].concat();
    let mut options = (length..words.len().min(32)).filter(|at| words[*at].text.starts_with('-'));
    Some(&words[options.find(|at| prove(&without(*at)).is_some())?])
}

fn git(words: &[Word]) -> Option<Operands> {
    let texts: Vec<&str> = words
        .iter()
        .take(2)
        .map(|word| word.text.as_str())
        .collect();
    match texts[..] {
        ["--no-pager" | "-P" | "--no-optional-locks", _] => git(&words[1..]),
        ["-C", _] if words[1].kind == WordKind::Literal && !words[1].text.is_empty() => {
            let below = |path: Word| {
                if path.from_home || path.text.starts_with('/') {
                    path
                } else {
                    Word {
                        text: format!("{}/{}", words[1].text, path.text),
                        from_home: words[1].from_home,
                        ..path
                    }
                }
            };
            let mut found = git(&words[2..])?;
            found.reads = found.reads.into_iter().map(below).collect();
            Some(found)
        }
        ["ls-remote", ..] => {
            let mut found = PROGRAMS["git ls-remote"].prove(&words[1..])?;
            found.remote = Some(vec!["git".into(), "ls-remote".into()]);
            Some(found)
        }
        _ => (1..=texts.len())
            .rev()
            .filter(|n| !texts[..*n].concat().contains(' '))
            .find_map(|n| {
                PROGRAMS
                    .get(&format!("git {}", texts[..n].join(" ")))
                    .map(|program| program.prove(&words[n..]))
            })?
            .map(|mut found| {
                // `HEAD:PATH` and `-L1,9:PATH` name a file too.
                found.reads.extend(
                    words
                        .iter()
                        .filter_map(|word| Some(Word::literal(word.text.rsplit_once(':')?.1)))
                        .filter(|path| !path.text.starts_with('/')),
                );
                found
            }),
    }
}

impl Program {
    fn prove(&self, words: &[Word]) -> Option<Operands> {
        let arguments = self.split(words)?;
        let owned = |words: &[&Word]| words.iter().copied().cloned().collect::<Vec<Word>>();
        let reading = |reads| {
            Some(Operands {
                reads,
                ..Operands::default()
            })
        };
        let operands = &arguments.operands[..];
        let first = operands.first().map_or("", |word| word.text.as_str());
        let is_match = |pattern: &OperandPattern| pattern.0.is_match(first);
        if !self.only.as_ref().is_none_or(is_match) || self.never.as_ref().is_some_and(is_match) {
            return None;
        }
        let here = Word::literal(".");
        let mut found = match self.operands {
            Shape::Text | Shape::Names => return reading(Vec::new()),
            Shape::OneName => return (operands.len() <= 1).then(Operands::default),
            Shape::GithubApi => return remote::is_github_read(&arguments).then(Operands::default),
            Shape::Urls => {
                return Some(Operands {
                    remote: Some(vec![remote::host_of_get(&arguments)?]),
                    ..Operands::default()
                });
            }
            Shape::Awk => awk::operands(&arguments),
            Shape::MadeExecutable => (operands.len() > 1).then(|| Operands {
                writes: owned(&operands[1..]),
                ..Operands::default()
            }),
            Shape::Paths => reading(owned(operands)),
            Shape::OnePath if operands.len() <= 1 => reading(owned(operands)),
            // Alone, `cd` goes home; with `-`, back.
            Shape::Folder if matches!(operands, [folder] if folder.text != "-") => {
                reading(owned(operands))
            }
            Shape::None if operands.is_empty() || arguments.has(&self.lists_with) => {
                reading(Vec::new())
            }
            Shape::PatternThenPaths => reading(owned(
                operands
                    .get(usize::from(!arguments.has(&self.instead_of_pattern))..)
                    .unwrap_or_default(),
            )),
            Shape::Revisions => reading([owned(operands), vec![here.clone()]].concat()),
            Shape::Formats if operands.iter().all(|word| word.text.starts_with('+')) => {
                reading(Vec::new())
            }
            Shape::OnePath | Shape::Folder | Shape::None | Shape::Formats => None,
            Shape::Sed => sed::operands(&arguments),
            Shape::Edited => (!operands.is_empty()).then(|| Operands {
                writes: owned(operands),
                ..Operands::default()
            }),
            Shape::Copied | Shape::Moved => {
                transfer::transfer(operands, self.operands == Shape::Moved)
            }
        }?;
        if found.reads.is_empty() && found.writes.is_empty() {
            found.reads.push(here);
        }
        for (_, value) in arguments
            .flags
            .iter()
            .filter(|(flag, _)| listed(&self.files, flag))
        {
            found.reads.extend(value.as_deref().map(|path| Word {
                from_home: path.starts_with("~/"),
                ..Word::literal(path)
            }));
        }
        Some(found)
    }

    fn split<'a>(&self, words: &'a [Word]) -> Option<Arguments<'a>> {
        let mut arguments = Arguments::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            // Once `printf` has its format, the rest is data.
            let is_data = self.operands == Shape::Text && !arguments.operands.is_empty();
            if word.kind != WordKind::Literal && !self.any_flag && !is_data {
                return None;
            } else if self.flags_first && !arguments.operands.is_empty() {
                arguments.operands.push(word);
            } else if text == "--" {
                // `find` and `test` go on reading their expression after it.
                (!self.no_clusters).then_some(())?;
                arguments.operands.extend(words.by_ref());
            } else if self.takes_value(text) {
                arguments
                    .flags
                    .push((text.to_owned(), Some(value(words.next()?)?)));
            } else if listed(&self.flags, text) || listed(&self.attached, text) {
                arguments.flags.push((text.to_owned(), None));
            } else if !text.starts_with('-') || text == "-" || word.kind != WordKind::Literal {
                arguments.operands.push(word);
            } else if text.starts_with("--") {
                let (flag, value) = text.split_once('=').unwrap_or((text, ""));
                (self.takes_any(flag) || self.takes_value(flag) || listed(&self.attached, flag))
                    .then_some(())?;
                arguments
                    .flags
                    .push((flag.to_owned(), Some(value.to_owned())));
            } else if !(self.numeric && text[1..].bytes().all(|byte| byte.is_ascii_digit())) {
                self.cluster(&text[1..], &mut words, &mut arguments)?;
            }
        }
        // After `--` an expansion is no flag, but it may still be several operands.
        let counts_operands = !matches!(self.operands, Shape::Paths | Shape::Text | Shape::Edited);
        let is_dynamic = arguments
            .operands
            .iter()
            .any(|word| word.kind != WordKind::Literal);
        (!(counts_operands && is_dynamic)).then_some(arguments)
    }

    /// Short flags written together, as in `-rn` or `-n5`.
    fn cluster(
        &self,
        letters: &str,
        rest: &mut std::slice::Iter<'_, Word>,
        arguments: &mut Arguments<'_>,
    ) -> Option<()> {
        if self.no_clusters {
            return None;
        }
        for (at, letter) in letters.char_indices() {
            let flag = format!("-{letter}");
            let tail = &letters[at + letter.len_utf8()..];
            if self.takes_value(&flag) || listed(&self.attached, &flag) {
                let follows = tail.is_empty() && self.takes_value(&flag);
                arguments.flags.push((
                    flag,
                    Some(if follows {
                        value(rest.next()?)?
                    } else {
                        tail.to_owned()
                    }),
                ));
                break;
            }
            (self.takes_any(&flag) || listed(&self.flags, &flag)).then_some(())?;
            arguments.flags.push((flag, None));
        }
        Some(())
    }

    fn takes_any(&self, flag: &str) -> bool {
        let others = self.any_option_but.as_ref();
        others.map_or(self.any_flag, |others| !listed(others, flag))
    }

    fn takes_value(&self, flag: &str) -> bool {
        listed(&self.valued, flag) || listed(&self.files, flag)
    }
}

fn value(word: &Word) -> Option<String> {
    (word.kind == WordKind::Literal).then(|| word.text.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_has_examples_both_ways_and_they_hold() {
        let is_proved = |line: &str| {
            let script = crate::shell::analyse(line);
            script
                .redirections
                .iter()
                .all(|redirection| !redirection.writes)
                && script
                    .commands
                    .iter()
                    .all(|command| prove(&command.words).is_some())
        };
        for (name, program) in PROGRAMS.iter() {
            assert!(
                !program.proved.is_empty() && !program.unproved.is_empty(),
                "{name} lacks examples"
            );
            for (examples, expected) in [(&program.proved, true), (&program.unproved, false)] {
                for arguments in examples {
                    assert_eq!(
                        is_proved(&format!("{name} {arguments}")),
                        expected,
                        "{name} {arguments}"
                    );
                }
            }
        }
    }
}
