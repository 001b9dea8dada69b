//! Programs that run code which no rule can see: from an argument, or from their input.

use crate::shell::{self, Word};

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
    "bash",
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
    "powershell",
    "psql",
    "pwsh",
    "pypy",
    "redis-cli",
    "sh",
    "sqlite",
    "tclsh",
    "ts-node",
    "zsh",
];

/// Last words that open one, as in `rails console` and `python -m code`.
const CONSOLE_WORDS: [&str; 6] = ["code", "console", "dbshell", "repl", "shell", "tinker"];

/// Where an interpreter's program comes from.
#[derive(Clone, Copy, PartialEq)]
enum CodeSource {
    Argument,
    Input,
    File,
}

pub(super) fn runs_inline_code(words: &[Word]) -> bool {
    sources(words).any(|source| source != CodeSource::File)
}

/// Whether what it does may be decided by its standard input.
pub(super) fn obeys_input(words: &[Word]) -> bool {
    sources(words).any(|source| source == CodeSource::Input)
        || names_input(words)
        || opens_console(words)
}

/// Whether its first operand is a file of code.
pub(super) fn runs_scripts(program: &Word) -> bool {
    let name = family(program);
    INLINE_CODE.iter().any(|(known, _)| *known == name)
        || ["bash", "sh", "zsh", "ts-node"].contains(&&*name)
}

/// Whether its arguments may be orders in a language of its own.
pub(super) fn is_console(program: &Word) -> bool {
    CONSOLES.contains(&family(program).as_str())
}

/// Tried at every word, since `uv run python -c …` is inline code too.
fn sources(words: &[Word]) -> impl Iterator<Item = CodeSource> {
    (0..words.len()).filter_map(|at| source(&words[at..]))
}

fn family(program: &Word) -> String {
    shell::unversioned(&shell::program_name(program)).to_owned()
}

/// `None` unless `words` start with an interpreter.
fn source(words: &[Word]) -> Option<CodeSource> {
    let family = family(&words[0]);
    let (_, letters) = INLINE_CODE.iter().find(|(name, _)| *name == family)?;
    for (before, word) in words.iter().zip(&words[1..]) {
        let takes_code = match word.text.strip_prefix('-') {
            Some("") => return Some(CodeSource::Input),
            Some("m" | "-version" | "V" | "-help") => return Some(CodeSource::File),
            Some(long) if long.starts_with('-') => {
                long.starts_with("-eval") || long.starts_with("-print")
            }
            Some(flags) => flags.contains(|flag| letters.contains(flag)),
            None if word.text == "eval" => true,
            // What follows the script is the script's. After a flag, a word may be that flag's
            // value.
            None if !before.text.starts_with('-')
                || word.text.contains('.')
                    && !matches!(before.text.as_str(), "-r" | "--require" | "--import") =>
            {
                return Some(CodeSource::File);
            }
            None => false,
        };
        if takes_code {
            return Some(CodeSource::Argument);
        }
    }
    Some(CodeSource::Input)
}

/// As in `make -f -`, also inside a quoted command for another machine.
fn names_input(words: &[Word]) -> bool {
    let mut last_pieces = words
        .iter()
        .filter_map(|word| word.text.rsplit(['=', ' ']).next());
    last_pieces.any(|piece| {
        matches!(
            piece,
            "-" | "-f-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0"
        )
    })
}

/// Looks at every word, since another program may start the console, as in `docker exec -i box
/// psql`.
fn opens_console(words: &[Word]) -> bool {
    let pieces: Vec<Word> = match words.split_first() {
        Some((program, arguments)) if family(program) == "ssh" => {
            // With no command, it starts a shell.
            if arguments
                .iter()
                .filter(|word| !word.text.starts_with('-'))
                .count()
                < 2
            {
                return true;
            }
            arguments
                .iter()
                .flat_map(|word| word.text.split_whitespace())
                .map(Word::literal)
                .collect()
        }
        _ => words.to_vec(),
    };
    let has_task = |word: &Word| {
        let is_script = !word.text.starts_with('-')
            && [".sh", ".sql", ".js", ".ts"]
                .iter()
                .any(|end| word.text.ends_with(end));
        is_script
            || word.text.contains(' ')
            || matches!(word.text.as_str(), "-c" | "-lc" | "--version")
    };
    let is_idle_console = |at: usize| match family(&pieces[at]).as_str() {
        "python" => pieces.get(at + 1).is_some_and(|flag| flag.text == "-i"),
        name => CONSOLES.contains(&name) && !pieces[at + 1..].iter().any(has_task),
    };
    (0..pieces.len()).any(is_idle_console)
        || pieces
            .get(1..)
            .and_then(<[Word]>::last)
            .is_some_and(|last| CONSOLE_WORDS.contains(&last.text.as_str()))
}
