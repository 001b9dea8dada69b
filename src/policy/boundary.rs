//! How far an allowed command may reach, where it runs in a sandbox.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::cover::{Cover, cover};
use super::footprint::Footprint;
use super::part::{Nature, Part};
use super::place::Place;
use super::{Boundary, Case, List, Mode, Sandboxing, floor};
use crate::shell::{Argv, Word};

/// For each program, how a line starts that needs more than the workspace.
static OUTGOING: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let table: HashMap<String, String> =
        toml::from_str(include_str!("outgoing.toml")).expect("the table is a constant");
    let mut by_program = HashMap::new();
    for (programs, starts) in &table {
        let starts: Vec<String> = starts.split(',').map(|start| start.trim().into()).collect();
        by_program.extend(
            programs
                .split(' ')
                .map(|name| (name.into(), starts.clone())),
        );
    }
    by_program
});

/// They only read, but what they are to show is the machine's own.
const ONLOOKERS: [&str; 5] = ["ps", "pgrep", "lsof", "ss", "netstat"];

/// For a command that runs with no person's word.
pub(crate) fn boundary(footprint: &Footprint, case: &Case<'_>) -> Boundary {
    let parts = &footprint.parts;
    if case.mode == Mode::Yolo || parts.iter().any(|part| needs_more(part, case)) {
        return Boundary::None;
    }
    let mut acting = parts.iter().filter(|part| part.nature != Nature::Reads);
    if case.sandbox != Sandboxing::Off {
        let is_vouched =
            |part| matches!(cover(part, case), Cover::Rule(rule) if rule.list == List::ReadOnly);
        let only_reads = footprint.doubt.is_none() && acting.all(is_vouched);
        return if only_reads || case.mode == Mode::Plan {
            Boundary::ReadOnly
        } else {
            Boundary::Workspace
        };
    }
    if acting.clone().next().is_none() {
        return Boundary::ReadOnly;
    }
    // An agent runs what its own rules allow outside its sandbox.
    if acting.all(|part| matches!(cover(part, case), Cover::Rule(rule) if rule.is_adopted)) {
        return Boundary::None;
    }
    Boundary::Workspace
}

fn needs_more(part: &Part, case: &Case<'_>) -> bool {
    let is_gates = case.sandbox != Sandboxing::Off;
    let mut forms = part.invocation().into_iter().flat_map(|it| &it.forms);
    if is_gates && floor::names_hidden(part, case) {
        return true;
    } else if part.nature == Nature::Reads {
        return is_gates && forms.any(|words| ONLOOKERS.contains(&&*words[0].text));
    }
    let workspace = case.workspace;
    let is_outside = |place: &Place| {
        let is_scratch = is_gates && workspace.scratch_folder(place).is_some();
        place.real.is_some() && !workspace.contains(place) && !is_scratch
    };
    part.writes.iter().any(is_outside)
        || part.nature == Nature::Fetches
        || forms.any(|words| is_outgoing(words))
        || matches!(cover(part, case), Cover::Rule(rule) if rule.list == List::Unconfined)
}

fn is_outgoing(words: &[Word]) -> bool {
    let argv = Argv::of(words);
    // A file of the workspace may have any name.
    let Some(starts) = OUTGOING
        .get(&argv.program)
        .filter(|_| !words[0].text.contains('/'))
    else {
        return false;
    };
    let operands: Vec<&str> = argv.operands.iter().map(|it| &*it.word.text).collect();
    starts.iter().any(|start| match start.as_str() {
        "*" => true,
        "alone" => operands.is_empty(),
        _ => operands.starts_with(&start.split(' ').collect::<Vec<_>>()),
    })
}
