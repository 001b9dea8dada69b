//! The narrow rules that an answer of "always" becomes.

use std::path::Path;

use indexmap::IndexSet;

use super::cover::{Cover, cover, of_place};
use super::footprint::Footprint;
use super::part::{Nature, Part, Subject};
use super::path_pattern::Access;
use super::place::Place;
use super::slashes::slashed;
use super::stem::command_rule;
use super::{
    Action, Case, Cause, FileKind, List, Mode, Rule, Sandboxing, Verdict, Workspace, decide,
};

/// How long the rules are to hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term {
    ForGood,
    /// Such rules may name a file to edit, which would only litter the stored ones.
    OneRun,
}

/// The list in which [`rules_to_allow`] belong.
pub(crate) fn list_for(footprint: &Footprint, case: &Case<'_>) -> List {
    let is_retry =
        case.sandbox == Sandboxing::Tried && decide(footprint, case).cause == Cause::FailedConfined;
    if is_retry {
        List::Unconfined
    } else {
        List::Allow
    }
}

/// The rules that would let the action pass, and little else. None unless they really would.
pub(crate) fn rules_to_allow(
    footprint: &Footprint,
    case: &Case<'_>,
    term: Term,
) -> Option<Vec<String>> {
    if list_for(footprint, case) == List::Unconfined {
        let acting = footprint
            .parts
            .iter()
            .filter(|part| part.nature == Nature::Unproved);
        let texts: Option<_> = acting.map(command_rule).collect();
        return if_enough(texts?, List::Unconfined, footprint, case);
    }
    let parts = || footprint.parts.iter().map(|part| (part, cover(part, case)));
    // What an unknown tool does depends on its arguments, which a rule would leave open.
    if matches!(footprint.action(), Action::Tool { .. })
        || !parts().any(|(_, cover)| matches!(cover, Cover::Nothing))
    {
        return None;
    }
    let mut texts = IndexSet::new();
    for (part, cover) in parts() {
        match cover {
            Cover::Nothing => texts.extend(rules_for(part, case, term)?),
            Cover::Edits if term == Term::OneRun && case.mode < Mode::AcceptEdits => {
                texts.extend(part.writes.iter().filter_map(file_rule));
            }
            _ => {}
        }
    }
    if_enough(texts, List::Allow, footprint, case)
}

fn if_enough(
    texts: IndexSet<String>,
    list: List,
    footprint: &Footprint,
    case: &Case<'_>,
) -> Option<Vec<String>> {
    let added: Option<Vec<Rule>> = texts
        .iter()
        .map(|text| Rule::new(list, text, "").ok())
        .collect();
    let rules = case.rules.with(added?);
    let ruling = decide(
        footprint,
        &Case {
            rules: &rules,
            ..*case
        },
    );
    (ruling.verdict == Verdict::Allow).then(|| texts.into_iter().collect())
}

fn rules_for(part: &Part, case: &Case<'_>, term: Term) -> Option<Vec<String>> {
    let by_place = matches!(part.nature, Nature::Reads | Nature::Edits)
        .then(|| rules_for_places(part, case, term))
        .flatten();
    if by_place.is_some() || part.nature == Nature::Reads {
        return by_place;
    }
    match &part.subject {
        Subject::Command(_) => Some(vec![command_rule(part)?]),
        Subject::Name(name) | Subject::Host(name) if name.contains('*') || name.is_empty() => None,
        Subject::Host(host) => Some(vec![format!("WebFetch(domain:{host})")]),
        // Without a tool, the rule would name a whole server.
        Subject::Name(name) if name.starts_with("mcp__") && name.matches("__").count() < 2 => None,
        Subject::Name(name) => Some(vec![name.clone()]),
        Subject::Redirection(_) | Subject::Files => None,
    }
}

fn rules_for_places(part: &Part, case: &Case<'_>, term: Term) -> Option<Vec<String>> {
    let is_open = |access, place| matches!(of_place(access, place, case), Cover::Nothing);
    let mut rules = Vec::new();
    for place in part.reads.iter().chain(&part.mentions) {
        if is_open(Access::Read, place) {
            rules.push(below("Read", read_folder(place, case.workspace)?));
        }
    }
    for place in part.writes.iter().filter(|it| is_open(Access::Edit, it)) {
        match case.workspace.scratch_folder(place) {
            Some(folder) => rules.extend([below("Edit", folder), below("Read", folder)]),
            None => rules.push(file_rule(place).filter(|_| term == Term::OneRun)?),
        }
    }
    Some(rules)
}

/// Never a folder that is or holds somebody's home.
fn read_folder<'p>(place: &'p Place, workspace: &Workspace) -> Option<&'p Path> {
    let real = place.real.as_ref()?;
    let folder = if place.entry == FileKind::Folder {
        real
    } else {
        real.parent()?
    };
    let is_among_homes = |path: &Path| {
        path.parent().is_some_and(|root| root.parent().is_none())
            && (path.ends_with("home") || path.ends_with("Users"))
    };
    let is_too_wide = workspace.landmarks.home.starts_with(folder)
        || folder.ancestors().take(2).any(is_among_homes);
    (!is_too_wide).then_some(folder)
}

fn below(tool: &str, folder: &Path) -> String {
    format!("{tool}(/{}/**)", globset::escape(&slashed(folder)))
}

fn file_rule(place: &Place) -> Option<String> {
    let path = slashed(place.real.as_ref()?);
    Some(format!("Edit(/{})", globset::escape(&path)))
}
