//! A command without what is put around it and changes nothing: `timeout 60`, `CI=1`.

use crate::shell::{self, Word, WordKind};

pub(super) struct Essence {
    /// The variables that are left.
    pub(super) prefix: Vec<Word>,
    pub(super) words: Vec<Word>,
}

impl Essence {
    pub(super) fn of(prefix: &[Word], mut words: &[Word]) -> Self {
        while let Some(length) = wrapper_length(words).filter(|length| *length < words.len()) {
            words = &words[length..];
        }
        let is_left = |word: &&Word| words.is_empty() || !shell::is_harmless_setting(word);
        Self {
            prefix: prefix.iter().filter(is_left).cloned().collect(),
            words: words.to_vec(),
        }
    }

    /// Also without git's `--no-pager`, and its `-C` if that leads to a place that `is_near`.
    pub(super) fn without_gits_options(mut self, is_near: impl Fn(&Word) -> bool) -> Self {
        let mut has_moved = false;
        loop {
            match &self.words[..] {
                [git, option, ..]
                    if git.text == "git" && ["--no-pager", "-P"].contains(&&*option.text) =>
                {
                    self.words.remove(1);
                }
                [git, option, folder, _, ..]
                    if git.text == "git"
                        && option.text == "-C"
                        && !has_moved
                        && is_near(folder) =>
                {
                    self.words.drain(1..3);
                    has_moved = true;
                }
                _ => return self,
            }
        }
    }
}

/// How many words at the start only run the rest.
fn wrapper_length(words: &[Word]) -> Option<usize> {
    let literal = words
        .iter()
        .take_while(|word| word.kind == WordKind::Literal);
    let texts: Vec<&str> = literal.take(8).map(|word| word.text.as_str()).collect();
    let is_amount = |text: &str| {
        let number = text.strip_suffix(['s', 'm', 'h']).unwrap_or(text);
        number.starts_with(|c: char| c.is_ascii_digit()) && number.parse::<f64>().is_ok()
    };
    let length = match texts[..] {
        ["timeout" | "gtimeout", "-k", grace, time, ..] if is_amount(grace) && is_amount(time) => 4,
        [
            "timeout" | "gtimeout",
            "--foreground" | "--preserve-status",
            time,
            ..,
        ] if is_amount(time) => 3,
        ["timeout" | "gtimeout", time, ..] if is_amount(time) => 2,
        ["nice", "-n", level, ..] if is_amount(level) => 3,
        ["time", "-p", ..] | ["stdbuf", "-oL" | "-o0", ..] => 2,
        ["nice" | "time" | "command", ..] => 1,
        ["env", ..] => {
            1 + words[1..]
                .iter()
                .take_while(|word| shell::is_harmless_setting(word))
                .count()
        }
        _ => return None,
    };
    let program = texts.get(length)?;
    (!program.starts_with('-') && !program.contains('=')).then_some(length)
}
