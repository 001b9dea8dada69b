//! awk can write files, run commands and open others. This knows the programs that cannot.

use super::arguments::{Arguments, Operands};

/// Looked for everywhere, in strings too.
const WAYS_OUT: [&str; 7] = [
    "system", "getline", "ARGV", "ARGC", "ENVIRON", "SYMTAB", "@",
];

pub(super) fn operands(arguments: &Arguments<'_>) -> Option<Operands> {
    let (program, files) = arguments.operands.split_first()?;
    // Some awks join such a line to the next even inside a word.
    let text = program.text.replace("\\\n", "");
    let mut prints = text.match_indices("print");
    let is_plain = !WAYS_OUT.iter().any(|word| text.contains(word))
        && !prints.any(|(at, _)| may_redirect(&text[at..]));
    // gawk opens a connection for such a name.
    let are_files = files.iter().all(|file| !file.text.starts_with("/inet"));
    (is_plain && are_files).then(|| Operands {
        reads: files.iter().copied().cloned().collect(),
        ..Operands::default()
    })
}

/// Whether the statement at the start of `text` may send its output elsewhere.
fn may_redirect(text: &str) -> bool {
    let mut chars = text.chars();
    let mut depth = 0_usize;
    while let Some(c) = chars.next() {
        match c {
            '"' => {
                while let Some(inner) = chars.next().filter(|inner| *inner != '"') {
                    if inner == '\\' {
                        chars.next();
                    }
                }
            }
            // A regular expression or a comment may hide the statement's end.
            '/' | '#' => return chars.as_str().contains(['>', '|']),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '>' | '|' if depth == 0 => return true,
            ';' | '}' => return false,
            _ => {}
        }
    }
    false
}
