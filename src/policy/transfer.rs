//! What a plain `cp` or `mv` reads and writes.

use super::arguments::Operands;
use super::touches::arrival;
use crate::shell::Word;

/// The target may be a folder, so the names that the sources would get in it count too.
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
        writes.push(arrival(source, target)?);
    }
    let sources = sources.iter().copied().cloned();
    if removes_sources {
        Some(Operands {
            writes: sources.chain(writes).collect(),
            ..Operands::default()
        })
    } else {
        Some(Operands {
            reads: sources.collect(),
            writes,
            ..Operands::default()
        })
    }
}
