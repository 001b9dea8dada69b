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
    Invocation {
        exact: joined(outermost.prefix.iter().chain(&outermost.words)),
        assignments: outermost.prefix.len(),
        words: [&outermost.prefix[..], &outermost.words].concat(),
        steers_gate: forms.iter().any(steers_gate),
        runs_inline_code: (0..command.words.len()).any(|at| runs_inline_code(&command.words[at..])),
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
fn runs_inline_code(words: &[Word]) -> bool {
    let program = shell::program_name(&words[0]);
    let family = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let Some((_, letters)) = INLINE_CODE.iter().find(|(name, _)| *name == family) else { return false };
    for (before, word) in words.iter().zip(&words[1..]) {
        let takes_code = match word.text.strip_prefix('-') {
            Some("") => true,
            Some("m" | "-version" | "V" | "-help") => return false,
            Some(long) if long.starts_with('-') => long.starts_with("-eval") || long.starts_with("-print"),
            Some(flags) => flags.contains(|flag| letters.contains(flag)),
            None if word.text == "eval" => true,
            // What follows the script is the script's. After a flag, a word may be that flag's value.
            None if !before.text.starts_with('-')
                || word.text.contains('.')
                    && !matches!(before.text.as_str(), "-r" | "--require" | "--import") =>
            {
                return false;
            }
            None => false,
        };
        if takes_code {
            return true;
        }
    }
    // Without a script it runs its standard input.
    true
}
