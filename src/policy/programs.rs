//! Proves from `programs.toml` that a command only reads, or only edits its operands.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::arguments::{Arguments, Operands, listed};
use super::{sed, transfer};
use crate::shell::{Word, WordKind};

static PROGRAMS: LazyLock<HashMap<String, Program>> = LazyLock::new(|| {
    toml::from_str(include_str!("programs.toml")).expect("a test reads the table")
});

/// The head of `programs.toml` explains each field.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Program {
    flags: String,
    valued: String,
    files: String,
    attached: String,
    numeric: bool,
    any_flag: bool,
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
    Sed,
    Edited,
    Copied,
    Moved,
}

/// The paths that `words` reads and writes, if it provably does nothing else.
pub(super) fn prove(words: &[Word]) -> Option<Operands> {
    let (name, rest) = words.split_first()?;
    if name.text == "git" {
        return git(rest);
    }
    if name.text.contains(' ') {
        return None;
    }
    PROGRAMS.get(&name.text)?.prove(rest)
}

/// Whether the table has the program. If such a command is not proved, its flags are why.
pub(super) fn is_listed(words: &[Word]) -> bool {
    (1..=words.len().min(2)).any(|length| {
        PROGRAMS.contains_key(
            &words[..length]
                .iter()
                .map(|word| word.text.as_str())
                .collect::<Vec<_>>()
                .join(" "),
        )
    })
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
            let reads = git(&words[2..])?.reads;
            Some(Operands {
                reads: reads.into_iter().map(below).collect(),
                writes: Vec::new(),
            })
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
                writes: Vec::new(),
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
            Shape::Text => return reading(Vec::new()),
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
                reads: Vec::new(),
                writes: owned(operands),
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
                (self.any_flag || self.takes_value(flag) || listed(&self.attached, flag))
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
            (self.any_flag || listed(&self.flags, &flag)).then_some(())?;
            arguments.flags.push((flag, None));
        }
        Some(())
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
