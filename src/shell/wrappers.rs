//! Programs that run another program, or a line of text.

use super::{Word, WordKind};

const WRAPPERS: &[&str] = &[
    "builtin",
    "bunx",
    "busybox",
    "caffeinate",
    "chronic",
    "chrt",
    "command",
    "doas",
    "env",
    "exec",
    "flock",
    "ionice",
    "nice",
    "nohup",
    "npx",
    "parallel",
    "pkexec",
    "setsid",
    "stdbuf",
    "strace",
    "su",
    "sudo",
    "taskset",
    "time",
    "timeout",
    "unbuffer",
    "watch",
    "xargs",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash"];
const MAX_FORMS: usize = 64;

pub(crate) fn program_name(word: &Word) -> String {
    word.text
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_lowercase()
}

/// `words` and each tail of it that a wrapper may run. Errs towards too many: only deny and ask use
/// it.
pub(crate) fn forms(words: &[Word]) -> Vec<&[Word]> {
    let mut starts = if words.is_empty() {
        Vec::new()
    } else {
        vec![0]
    };
    let mut next = 0;
    while next < MAX_FORMS
        && let Some(&start) = starts.get(next)
    {
        next += 1;
        for offset in wrapped(&words[start..]) {
            if !starts.contains(&(start + offset)) {
                starts.push(start + offset);
            }
        }
    }
    starts.into_iter().map(|start| &words[start..]).collect()
}

pub(super) fn has_too_many(forms: &[&[Word]]) -> bool {
    forms.len() > MAX_FORMS
}

/// The positions at which the wrapped program may stand.
fn wrapped(words: &[Word]) -> Vec<usize> {
    let program = program_name(&words[0]);
    let previous = |at: usize| words[at - 1].text.as_str();
    if matches!(program.as_str(), "find" | "fd") {
        let runs = [
            "-exec",
            "-execdir",
            "-ok",
            "-okdir",
            "-x",
            "-X",
            "--exec",
            "--exec-batch",
        ];
        return (1..words.len())
            .filter(|at| runs.contains(&previous(*at)))
            .collect();
    }
    let only_looks_up = program == "command"
        && words
            .get(1)
            .is_some_and(|flag| flag.text.eq_ignore_ascii_case("-v"));
    if !WRAPPERS.contains(&program.as_str()) || only_looks_up {
        return Vec::new();
    }
    let mut operands_first = usize::from(matches!(
        program.as_str(),
        "timeout" | "flock" | "su" | "chrt" | "taskset"
    ));
    let mut positions = Vec::new();
    for (at, word) in words.iter().enumerate().skip(1) {
        let is_assignment = word
            .text
            .split_once('=')
            .is_some_and(|(name, _)| !name.contains(' '));
        if word.text.starts_with('-') || is_assignment {
            continue;
        }
        positions.push(at);
        // After a flag this may be the flag's value, so the search goes on.
        if !previous(at).starts_with('-') {
            let Some(fewer) = operands_first.checked_sub(1) else {
                break;
            };
            operands_first = fewer;
        }
    }
    positions
}

/// Shell code that a command carries as data.
pub(super) enum Carried {
    Line(Word),
    /// A shell that reads its commands from standard input.
    Input,
}

pub(super) fn carried(form: &[Word], is_wrapped: bool) -> Option<Carried> {
    let program = program_name(&form[0]);
    let arguments = &form[1..];
    let joined = |words: &[Word]| Word {
        text: words
            .iter()
            .map(|word| word.text.as_str())
            .collect::<Vec<_>>()
            .join(" "),
        kind: words
            .iter()
            .map(|word| word.kind)
            .max()
            .unwrap_or(WordKind::Literal),
        from_home: false,
    };
    if program == "eval" {
        return Some(Carried::Line(joined(arguments)));
    }
    if program == "trap" {
        return arguments
            .iter()
            .find(|word| word.text != "--")
            .cloned()
            .map(Carried::Line);
    }
    // As in `env -S 'git push'` and `watch 'git push'`.
    if is_wrapped && form[0].text.contains(char::is_whitespace) {
        return Some(Carried::Line(joined(form)));
    }
    let attached = |word: &Word| {
        ["--split-string=", "--command=", "-S", "-c"]
            .iter()
            .find_map(|flag| word.text.strip_prefix(flag))
            .map(str::to_owned)
    };
    if matches!(program.as_str(), "env" | "su" | "flock")
        && let Some((word, text)) = arguments
            .iter()
            .take_while(|word| word.text.starts_with('-'))
            .find_map(|word| Some((word, attached(word).filter(|text| !text.is_empty())?)))
    {
        return Some(Carried::Line(Word {
            text,
            ..word.clone()
        }));
    }
    if !SHELLS.contains(&program.as_str()) {
        return None;
    }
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
            None => return takes_input.then_some(Carried::Input),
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
    (SHELLS.contains(&name) && is_plain && !line.as_ref().starts_with(['-', '+']))
        .then_some(line.as_ref())
}
