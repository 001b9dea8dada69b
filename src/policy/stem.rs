//! The rule that "always" stores for one command: as wide as a person means it, and no wider.
//!
//! A stem names the program, its runner and its subcommands. With ` *` it takes any further words.
//! With ` ...` it takes those commands that have the very same stem, so none that adds a grave
//! option or a second job. Where no stem says what a command does, the rule is its exact text.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::arguments::listed;
use super::invocation::{Invocation, KIN};
use super::part::Part;
use super::{interpreters, programs};
use crate::redact;
use crate::shell::{self, Argv, Role, Word, WordKind};

/// `stems.toml` explains each field.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Vocabulary {
    looking: String,
    building: String,
    everyday: String,
    operating: String,
    grave: String,
    grave_options: String,
    grave_for: HashMap<String, String>,
    harmless_for: HashMap<String, String>,
    selectors: String,
    quiet: String,
    checkers: String,
    runners: String,
    script_runners: String,
    environments: String,
    one_job: String,
    many_jobs: String,
    open: Vec<String>,
    careful: Vec<String>,
    entrances: Vec<String>,
}

static WORDS: LazyLock<Vocabulary> =
    LazyLock::new(|| toml::from_str(include_str!("stems.toml")).expect("a test reads the table"));

/// How far an unknown program's verb may be from its name.
const MAX_SUBCOMMANDS: usize = 3;

/// Branches that others build on.
const SHARED_BRANCHES: &str =
    "main master trunk develop development dev next stable staging gh-pages HEAD";

/// The number of words in a stem, and what may follow them.
#[derive(Clone, Copy)]
enum Stem {
    Open(usize),
    Careful(usize),
}

pub(super) fn command_rule(part: &Part) -> Option<String> {
    let written = part.invocation()?;
    let invocation = written.essence.as_deref().unwrap_or(written);
    let (prefix, command) = invocation.words.split_at(invocation.assignments);
    let (words, ending) = match (stem(command), kin(invocation)) {
        (Some(Stem::Open(length)), _) => ([prefix, &command[..length]].concat(), " *"),
        // `Bash(python3 -)` would allow any script.
        _ if invocation.obeys_input => return None,
        (_, Some(kin)) => (kin, ""),
        _ => (invocation.words.clone(), ""),
    };
    // A rule cannot tell a quoted character from one that the shell acts on.
    let is_exact =
        |word: &Word| word.kind == WordKind::Literal && !word.text.contains(['*', '?', '$', '\n']);
    let spelt = words.iter().all(is_exact).then(|| shell::spell(&words))?;
    (!redact::may_hold_secret(&spelt)).then(|| format!("Bash({spelt}{ending})"))
}

/// The words of the rule with ` ...` that covers it.
pub(super) fn kin(invocation: &Invocation) -> Option<Vec<Word>> {
    let (prefix, command) = invocation.words.split_at(invocation.assignments);
    let start = match programs::prove(command).and_then(|proof| proof.remote) {
        Some(kind) => kind.iter().map(|word| Word::literal(word)).collect(),
        None => match pushed_topic(command) {
            Some(start) => start,
            None => {
                let (Stem::Open(length) | Stem::Careful(length)) = stem(command)?;
                let (start, rest) = command.split_at(length);
                rest.iter()
                    .all(|word| adds_no_harm(word, start))
                    .then(|| start.to_vec())?
            }
        },
    };
    Some([prefix, &start, &[Word::literal(KIN)]].concat())
}

fn stem(words: &[Word]) -> Option<Stem> {
    let program = shell::program_name(words.first()?);
    let starts_with = |phrase: &&String| {
        let wanted = phrase.split(' ');
        wanted.clone().eq(words
            .iter()
            .take(wanted.count())
            .map(|word| word.text.as_str()))
    };
    let length = |phrase: &String| phrase.split(' ').count();
    if let Some(phrase) = WORDS.open.iter().find(starts_with) {
        return Some(Stem::Open(length(phrase)));
    } else if let Some(phrase) = WORDS.careful.iter().find(starts_with) {
        return Some(Stem::Careful(length(phrase)));
    }
    if let Some(phrase) = WORDS.entrances.iter().find(starts_with) {
        return started_at(
            words,
            after_options(words, after_options(words, length(phrase)) + 1),
        );
    }
    let at = after_options(words, 1);
    match program.as_str() {
        "git" => None,
        "coverage" if words.get(2).is_some_and(|word| word.text == "-m") => started_at(words, 3),
        _ if programs::is_listed(words) => None,
        name if listed(&WORDS.checkers, name) => Some(Stem::Open(1)),
        name if listed(&WORDS.runners, name) => started_at(words, at),
        name if listed(&WORDS.script_runners, name) => package_manager(words, at),
        name if listed(&WORDS.environments, name) => match name_at(words, at)? {
            "run" | "exec" => started_at(words, after_options(words, at + 1)),
            _ => up_to_verb(words, at, false),
        },
        name if listed(&WORDS.one_job, name) => match name_at(words, at)? {
            "run" if name == "go" => words
                .get(at + 1)
                .filter(|word| !word.text.starts_with('-') && !is_grave(&word.text))
                .map(|_| Stem::Careful(at + 2)),
            "run" | "tool" | "do" | "cmd" | "add" | "get" | "ef" => None,
            _ => job(words, at),
        },
        name if listed(&WORDS.many_jobs, name) => jobs(words),
        _ if interpreters::runs_scripts(&words[0]) => script(words, at),
        _ => other_program(words, &program, at),
    }
}

/// The stem of the command that a runner starts.
fn started_at(words: &[Word], at: usize) -> Option<Stem> {
    Some(match stem(words.get(at..)?)? {
        Stem::Open(length) => Stem::Open(at + length),
        Stem::Careful(length) => Stem::Careful(at + length),
    })
}

fn package_manager(words: &[Word], at: usize) -> Option<Stem> {
    match name_at(words, at)? {
        "exec" | "x" | "dlx" => started_at(words, after_options(words, at + 1)),
        "run" | "run-script" | "task" => job(words, after_options(words, at + 1)),
        "workspace" => package_manager(words, at + 2),
        // Each package is a decision of its own.
        "add" | "create" | "init" | "link" | "require" | "update" | "up" | "upgrade" => None,
        "node" | "repl" | "tsx" | "ts-node" | "workspaces" | "config" | "version" => None,
        name if listed(&WORDS.checkers, name) => Some(Stem::Open(at + 1)),
        _ => job(words, at),
    }
}

/// A script or subcommand. Unless its name says what it does, it may have subcommands of its own.
fn job(words: &[Word], at: usize) -> Option<Stem> {
    let name = name_at(words, at).filter(|name| !is_grave(name))?;
    let builds = |piece| listed(&WORDS.building, piece);
    if pieces(name).all(builds) {
        return Some(Stem::Open(at + 1));
    }
    if pieces(name).any(builds) || is_verb(name, true) {
        return Some(Stem::Careful(at + 1));
    }
    let has_no_subcommand = (at + 1..words.len()).all(|at| name_at(words, at).is_none());
    up_to_verb(words, at + 1, true).or(has_no_subcommand.then_some(Stem::Careful(at + 1)))
}

/// All up to the last job.
fn jobs(words: &[Word]) -> Option<Stem> {
    let is_job = |at: &usize| {
        let text = &words[*at].text;
        !text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && !text.contains('=')
            && !listed("--tests -k -x", &words[at - 1].text)
    };
    let last = (1..words.len()).rfind(is_job)?;
    // Ahead of another job, `clean` is part of building.
    let is_harmless = |at: usize| {
        adds_no_harm(&words[at], &words[..1]) || (words[at].text == "clean" && at < last)
    };
    (1..=last)
        .all(is_harmless)
        .then_some(Stem::Careful(last + 1))
}

fn script(words: &[Word], at: usize) -> Option<Stem> {
    let file = words.get(at)?;
    if file.text == "-m" {
        return started_at(words, at + 1);
    }
    let name = file
        .text
        .rsplit('/')
        .next()
        .filter(|name| name.contains('.') && !name.starts_with('-'))?;
    named_program(words, name, at + 1, at + 1)
}

fn other_program(words: &[Word], program: &str, at: usize) -> Option<Stem> {
    let argv = Argv::of(words);
    let takes_subcommands = shell::forms(words).len() == 1
        && (!argv.is_known() || argv.role() == Role::Named || argv.path.len() > 1)
        && !interpreters::is_console(&words[0]);
    takes_subcommands.then_some(())?;
    if listed(&WORDS.operating, program) {
        // Its first word is a service, such as `logs`.
        let at = at + usize::from(program == "aws");
        return up_to_verb(words, at, false);
    }
    named_program(words, program, 1, at)
}

/// `length` words name it, and its operands start at `at`.
fn named_program(words: &[Word], name: &str, length: usize, at: usize) -> Option<Stem> {
    let is_grave_program = ["drop", "kill", "delete", "destroy"]
        .iter()
        .any(|word| name.contains(word));
    (!is_grave_program && !is_grave(name)).then_some(())?;
    let is_check = name.contains('.') && pieces(name).any(|piece| listed(&WORDS.building, piece));
    up_to_verb(words, at, true).or(is_check.then_some(Stem::Careful(length)))
}

/// The plain words from `at`, if they come to a verb that destroys nothing.
fn up_to_verb(words: &[Word], at: usize, may_change: bool) -> Option<Stem> {
    for at in at..at + MAX_SUBCOMMANDS {
        let name = name_at(words, at).filter(|name| !is_grave(name))?;
        // In `docs list` the first word is a noun.
        let is_last = !name_at(words, at + 1).is_some_and(|next| listed(&WORDS.looking, next));
        if is_verb(name, may_change) && is_last {
            return Some(Stem::Careful(at + 1));
        }
    }
    None
}

/// As `describe-instances`, `db:generate` and `ash.codegen` are.
fn is_verb(name: &str, may_change: bool) -> bool {
    let ends = pieces(name)
        .next()
        .into_iter()
        .chain(pieces(name).last().filter(|_| name.contains([':', '.'])));
    ends.into_iter().any(|verb| {
        listed(&WORDS.looking, verb)
            || (may_change && (listed(&WORDS.building, verb) || listed(&WORDS.everyday, verb)))
    })
}

/// `git push REMOTE`, if it only adds to one branch that is nobody else's.
fn pushed_topic(words: &[Word]) -> Option<Vec<Word>> {
    let is_needed = |word: &&Word| !listed("-u --set-upstream -q --quiet", &word.text);
    let [git, push, remote, branch] = words.iter().filter(is_needed).collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_plain = |word: &Word| {
        word.kind == WordKind::Literal
            && word.text.starts_with(char::is_alphabetic)
            && !word.text.contains([':', '*', '@'])
    };
    let first = pieces(&branch.text).next()?.split('/').next()?;
    let is_version = first
        .strip_prefix('v')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_topic = !listed(SHARED_BRANCHES, &branch.text)
        && !listed("refs heads tags release releases prod production", first)
        && !is_version;
    (git.text == "git" && push.text == "push" && is_plain(remote) && is_plain(branch) && is_topic)
        .then(|| [git, push, remote].map(Word::clone).to_vec())
}

/// Where the first word is that neither chooses a package nor quietens the program.
fn after_options(words: &[Word], mut at: usize) -> usize {
    while let Some(word) = words.get(at) {
        // pnpm's `-w` takes no value, as npm's does.
        let is_switch = word.text == "-w" && words[0].text == "pnpm";
        at += match word.text.split_once('=') {
            _ if is_switch || listed(&WORDS.quiet, &word.text) || word.text.starts_with('+') => 1,
            Some((option, _)) if listed(&WORDS.selectors, option) => 1,
            None if listed(&WORDS.selectors, &word.text)
                && !interpreters::runs_scripts(&words[0]) =>
            {
                2
            }
            None if word.text == "--" => 1,
            _ => break,
        };
    }
    at
}

/// The word at `at`, if it could be a subcommand.
fn name_at(words: &[Word], at: usize) -> Option<&str> {
    let word = words
        .get(at)
        .filter(|word| word.kind == WordKind::Literal)?;
    let is_name =
        word.text.starts_with(char::is_alphabetic) && !word.text.contains(['/', ' ', '=', '\n']);
    is_name.then_some(&word.text)
}

/// The words in a name such as `db:reset`, `publishToMaven` or `run_tests.sh`.
fn pieces(name: &str) -> impl Iterator<Item = &str> {
    let parts = name
        .split([':', '.', '-', '_'])
        .filter(|part| !part.is_empty());
    parts.map(|part| {
        part.split(char::is_uppercase)
            .next()
            .filter(|first| !first.is_empty())
            .unwrap_or(part)
    })
}

fn is_grave(name: &str) -> bool {
    pieces(name).any(|piece| listed(&WORDS.grave, piece))
}

/// Whether `word` may follow the words of a stem.
fn adds_no_harm(word: &Word, start: &[Word]) -> bool {
    let text = word.text.as_str();
    let is_git = start[0].text == "git";
    match word.kind {
        WordKind::Pattern => !text.starts_with(['*', '?', '[', '-']),
        WordKind::Dynamic => word.is_tame && !is_git,
        WordKind::Literal if text.starts_with('-') => !is_grave_option(text, start),
        // To git these are a forced or a mapped ref. A branch may have any word in its name.
        WordKind::Literal if is_git => {
            let is_refspec = text.starts_with('+') || (text.contains(':') && !text.contains(' '));
            !is_refspec && !listed(&WORDS.grave, text)
        }
        WordKind::Literal => text.contains([' ', '/']) || !is_grave(text),
    }
}

fn is_grave_option(text: &str, start: &[Word]) -> bool {
    let is_git = start[0].text == "git";
    let names: Vec<String> = start.iter().map(shell::program_name).collect();
    let of_this = |table: &'static HashMap<String, String>| {
        let applies = |phrase: &str| {
            phrase
                .split(' ')
                .all(|word| names.iter().any(|name| name == word))
        };
        let lists = table.iter().filter(move |(phrase, _)| applies(phrase));
        lists
            .flat_map(|(_, options)| options.split_whitespace())
            .collect::<Vec<_>>()
    };
    let harmless = of_this(&WORDS.harmless_for);
    let mut grave = of_this(&WORDS.grave_for);
    grave.extend(WORDS.grave_options.split_whitespace());
    grave.retain(|option| !harmless.contains(option));

    let name = text.split('=').next().unwrap_or_default();
    let letters = &name[1..];
    if name.starts_with("--") {
        // git takes the start of an option for all of it.
        let is_it = |option: &&str| *option == name || (is_git && option.starts_with(name));
        let is_by_word = if is_git {
            name.contains("force")
        } else {
            is_grave(name)
        };
        !harmless.contains(&name) && (is_by_word || grave.iter().any(is_it))
    } else if letters.len() > 3 && !is_git {
        // A whole word after one dash, or one of Java's properties.
        is_grave(name) && !letters.starts_with('D')
    } else {
        letters
            .chars()
            .any(|letter| grave.contains(&&*format!("-{letter}")))
    }
}
