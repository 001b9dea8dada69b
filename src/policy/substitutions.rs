//! A substitution passes if its commands only read, and its result cannot change what is done.

use super::part::{Nature, Part};
use crate::shell::{Command, Doubt, Script, Sight, Word, WordKind};

/// `parts` are those of the script's commands.
pub(super) fn doubt(script: &Script, parts: &[Part]) -> Option<Doubt> {
    let here = || {
        script
            .commands
            .iter()
            .zip(parts)
            .filter(|(it, _)| !it.is_elsewhere)
    };
    let redirections = || script.redirections.iter();
    if !here().any(|(it, _)| it.is_substituted) && !redirections().any(|it| it.is_substituted) {
        return None;
    }
    let only_reads = |part: &Part| matches!(part.nature, Nature::Reads | Nature::Fetches);
    let acts = here().any(|(command, part)| command.is_substituted && !only_reads(part))
        || redirections().any(|it| it.is_substituted && it.writes);
    let steers = here().any(|(command, part)| takes_unknown_text(command) && !only_prints(part))
        || redirections().any(|it| {
            it.target.kind == WordKind::Dynamic && (it.writes || it.target.text != Word::STREAM)
        });
    let why = match (acts, steers) {
        (true, _) => "holds a substitution that may do more than read",
        (_, true) => "holds a substitution whose result may change what is done",
        _ => return None,
    };
    Some(Doubt {
        why,
        sight: Sight::Listed,
    })
}

fn takes_unknown_text(command: &Command) -> bool {
    let mut words = command
        .prefix
        .iter()
        .chain(&command.words)
        .chain(&command.input);
    words.any(|word| word.kind == WordKind::Dynamic && !word.is_tame)
}

/// It is proved with that text unknown, and takes no path from it.
fn only_prints(part: &Part) -> bool {
    part.nature == Nature::Reads && part.places().all(|place| place.real.is_some())
}
