//! Which operands of a file command are written.

use std::path::Path;

use super::arguments::Operands;
use crate::shell::{self, Word};

/// Programs that write to any of their operands, whatever their flags.
const WRITERS: &[&str] = &[
    "chgrp", "chmod", "chown", "cp", "install", "ln", "mkdir", "mv", "patch", "rm", "rmdir",
    "rsync", "shred", "sponge", "tee", "touch", "truncate", "unlink",
];

/// `cp` and `mv`. The target may be a folder, so the names that the sources would get in it count
/// too.
pub(super) fn transfer(operands: &[&Word], removes_sources: bool) -> Option<Operands> {
    let (target, sources) = operands
        .split_last()
        .filter(|(_, sources)| !sources.is_empty())?;
    let mut writes = vec![(*target).clone()];
    for source in sources {
        // `dir/.` copies names that the command does not show, and so does `dir/` on BSD.
        let spills = source.text.trim_end_matches('/').ends_with("/.")
            || (source.text.ends_with('/') && !removes_sources);
        if spills {
            return None;
        }
        let name = Path::new(&source.text).file_name()?;
        writes.push(Word {
            text: format!("{}/{}", target.text, name.to_string_lossy()),
            ..(*target).clone()
        });
    }
    let sources = sources.iter().copied().cloned();
    if removes_sources {
        Some(Operands {
            reads: Vec::new(),
            writes: sources.chain(writes).collect(),
        })
    } else {
        Some(Operands {
            reads: sources.collect(),
            writes,
        })
    }
}

/// What a command that is not plain probably writes, so that an allow rule for it spares protected
/// files.
pub(super) fn likely_writes(words: &[Word]) -> Vec<Word> {
    let program = shell::program_name(&words[0]);
    let edits_in_place = matches!(program.as_str(), "sed" | "perl")
        && words.iter().any(|word| {
            word.text.starts_with('-')
                && word.text.split('.').next().is_some_and(|f| f.contains('i'))
        });
    let writes_all = edits_in_place || WRITERS.contains(&program.as_str());
    let written = |word: &Word| {
        let value = ["of=", "--output=", "--target-directory="]
            .iter()
            .find_map(|flag| word.text.strip_prefix(flag));
        let operand = (writes_all && !word.text.starts_with('-')).then(|| word.clone());
        value
            .map(|path| Word {
                text: path.to_owned(),
                ..word.clone()
            })
            .or(operand)
    };
    let names_output = |flag: &Word| {
        flag.text == "--output"
            || (flag.text == "-o" && matches!(program.as_str(), "sort" | "curl" | "tree"))
    };
    let outputs = words
        .windows(2)
        .filter(|pair| names_output(&pair[0]))
        .map(|pair| pair[1].clone());
    words[1..]
        .iter()
        .filter_map(written)
        .chain(outputs)
        .collect()
}
