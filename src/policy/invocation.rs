//! The spellings of one command that rules are tried on.

use super::part::{Form, Invocation};
use super::rule::GAP;
use crate::shell::{self, Command, Word, WordKind};

/// Options of git's own that take the next word.
const GIT_VALUED: [&str; 7] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];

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

/// Other programs that carry out their standard input when they are given nothing else to do.
const CONSOLES: &[&str] = &[
    "duckdb",
    "fish",
    "ghci",
    "groovy",
    "iex",
    "ipython",
    "irb",
    "jshell",
    "julia",
    "luajit",
    "mariadb",
    "mongosh",
    "mysql",
    "nodejs",
    "nu",
    "powershell",
    "psql",
    "pwsh",
    "pypy",
    "r",
    "redis-cli",
    "sqlite",
    "ssh",
    "tclsh",
    "ts-node",
];

/// Where an interpreter's program comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Argument,
    Input,
    File,
}

fn joined<'w>(words: impl IntoIterator<Item = &'w Word>) -> String {
    words.into_iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(GAP)
}

pub(super) fn invocation(command: &Command, expanded: &[Word], outermost: &Command) -> Invocation {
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
    // Tried at every word, since `uv run python -c …` is inline code too.
    let sources: Vec<Source> =
        (0..command.words.len()).filter_map(|at| source(&command.words[at..])).collect();
    Invocation {
        exact: joined(outermost.prefix.iter().chain(&outermost.words)),
        assignments: outermost.prefix.len(),
        words: [&outermost.prefix[..], &outermost.words].concat(),
        steers_gate: forms.iter().any(steers_gate),
        runs_inline_code: sources.iter().any(|source| *source != Source::File),
        obeys_input: sources.contains(&Source::Input)
            || is_console(command)
            || command.is_fed
            || outermost.is_fed,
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

/// The program without its version, as `python` for `python3.12`.
fn family(program: &Word) -> String {
    shell::program_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned()
}

/// `None` unless `words` start with an interpreter.
fn source(words: &[Word]) -> Option<Source> {
    let family = family(&words[0]);
    let (_, letters) = INLINE_CODE.iter().find(|(name, _)| *name == family)?;
    for (before, word) in words.iter().zip(&words[1..]) {
        let takes_code = match word.text.strip_prefix('-') {
            Some("") => return Some(Source::Input),
            Some("m" | "-version" | "V" | "-help") => return Some(Source::File),
            Some(long) if long.starts_with('-') => long.starts_with("-eval") || long.starts_with("-print"),
            Some(flags) => flags.contains(|flag| letters.contains(flag)),
            None if word.text == "eval" => true,
            // What follows the script is the script's. After a flag, a word may be that flag's value.
            None if !before.text.starts_with('-')
                || word.text.contains('.')
                    && !matches!(before.text.as_str(), "-r" | "--require" | "--import") =>
            {
                return Some(Source::File);
            }
            None => false,
        };
        if takes_code {
            return Some(Source::Argument);
        }
    }
    Some(Source::Input)
}

/// Whether it names its standard input as a file, as `make -f -` does, or is a console with no command of its own.
fn is_console(command: &Command) -> bool {
    let names_input = |word: &Word| {
        let value = word.text.rsplit('=').next().unwrap_or_default();
        matches!(value, "-" | "-f-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0")
    };
    let is_idle_console = |words: &[Word]| {
        let has_task = |word: &Word| {
            word.text.contains(' ') || matches!(word.text.as_str(), "-c" | "-e" | "-f" | "--version")
        };
        CONSOLES.contains(&family(&words[0]).as_str()) && !words[1..].iter().any(has_task)
    };
    // A shell that another program starts, as in `docker exec -i box sh`.
    let ends_in_shell =
        command.words.last().is_some_and(|word| ["sh", "bash", "zsh"].contains(&family(word).as_str()));
    command.words.iter().any(names_input)
        || ends_in_shell
        || shell::forms(&command.words).into_iter().any(is_idle_console)
}
