//! `sed` is a language that can write files and run commands. This knows the part of it that
//! cannot.

use std::sync::LazyLock;

use regex::Regex;

use super::arguments::{Arguments, Operands};
use crate::shell::Word;

static HARMLESS_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    // Implementations differ on a delimiter or a backslash inside brackets, so neither may stand
    // there.
    let expression = |d: char| {
        let member = format!(r"(?:\[:[a-z]+:\]|[^\]\[\\\n{d}])");
        let first = format!(r"(?:\[:[a-z]+:\]|[^\[\\\n^{d}])");
        format!(r"(?:\\[^\nc]|\[\^?{first}{member}*\]|[^\[\\\n{d}])*")
    };
    let substitute = |d: char| {
        format!(
            r"s[{d}]{}[{d}](?:\\[^\n]|[^\\\n{d}])*[{d}][gpiImM0-9]*",
            expression(d)
        )
    };
    let address = format!(
        r"(?:[0-9]+(?:~[0-9]+)?|\+[0-9]+|\$|/{}/I?)",
        expression('/')
    );
    let substitutions = ['/', '|', '#', ',', '@', ':', '%', '!']
        .map(substitute)
        .join("|");
    let selector = format!(r" *(?:{address}(?: *, *{address})?)? *!? *");
    let command =
        format!(r"(?:{selector}\{{)*{selector}(?:[pdqnN=lhHgGxDP]|{substitutions})?[ }}]*");
    Regex::new(&format!(r"\A{command}(?:[;\n]{command})*\z")).expect("the pattern is a constant")
});

pub(super) fn operands(arguments: &Arguments<'_>) -> Option<Operands> {
    let values = |names| arguments.values(names).map(Option::unwrap_or_default);
    let suffix = values("-i --in-place").last();
    let mut files = arguments.operands.iter().copied().peekable();
    // BSD's `-i ''`.
    files.next_if(|word| suffix == Some("") && word.text.is_empty());
    let mut scripts: Vec<&str> = values("-e --expression").collect();
    if scripts.is_empty() {
        scripts.push(&files.next()?.text);
    }
    if !scripts
        .iter()
        .all(|script| HARMLESS_SCRIPT.is_match(script))
    {
        return None;
    }
    let files: Vec<Word> = files.cloned().collect();
    match suffix {
        None => Some(Operands {
            reads: files,
            ..Operands::default()
        }),
        Some("" | ".bak" | ".orig") if !files.is_empty() => Some(Operands {
            writes: files,
            ..Operands::default()
        }),
        Some(_) => None,
    }
}
