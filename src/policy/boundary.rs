//! How far an allowed command may reach, where it runs in a sandbox.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::cover::{Cover, cover};
use super::footprint::Footprint;
use super::part::{Nature, Part};
use super::{Case, Mode};
use crate::shell::{Argv, Word};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Boundary {
    ReadOnly,
    /// It can write the workspace, less `.git`, and has no network.
    Workspace,
    None,
}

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

/// For a command that runs with no person's word.
pub(crate) fn boundary(footprint: &Footprint, case: &Case<'_>) -> Boundary {
    let parts = &footprint.parts;
    let mut acting = parts
        .iter()
        .filter(|part| part.nature != Nature::Reads)
        .peekable();
    if case.mode == Mode::Yolo || acting.clone().any(|part| needs_more(part, case)) {
        return Boundary::None;
    }
    if acting.peek().is_none() {
        return Boundary::ReadOnly;
    }
    // An agent runs what its own rules allow outside its sandbox.
    if acting.all(|part| matches!(cover(part, case), Cover::Rule(rule) if rule.is_adopted)) {
        return Boundary::None;
    }
    Boundary::Workspace
}

fn needs_more(part: &Part, case: &Case<'_>) -> bool {
    let writes_outside = part
        .writes
        .iter()
        .any(|place| place.real.is_some() && !case.workspace.contains(place));
    let mut forms = part.invocation().into_iter().flat_map(|it| &it.forms);
    writes_outside || part.nature == Nature::Fetches || forms.any(|words| is_outgoing(words))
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
