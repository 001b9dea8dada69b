//! The narrow rules that an answer of "always" becomes.

use super::cover::{Cover, cover, of_place};
use super::footprint::Footprint;
use super::part::{Nature, Part, Subject};
use super::path_pattern::Access;
use super::place::Place;
use super::stem::command_rule;
use super::{Action, Case, FileKind, List, Rule, Verdict, decide};

/// The allow rules that would let the action pass, and little else. None unless they really would.
pub(crate) fn rules_to_allow(footprint: &Footprint, case: &Case<'_>) -> Option<Vec<String>> {
    // What an unknown tool does depends on its arguments, which a rule would leave open.
    if matches!(footprint.action(), Action::Tool { .. }) {
        return None;
    }
    let mut texts = Vec::new();
    for part in &footprint.parts {
        if !matches!(cover(part, case), Cover::Nothing) {
            continue;
        }
        for text in rules_for(part, case)? {
            if !texts.contains(&text) {
                texts.push(text);
            }
        }
    }
    if texts.is_empty() {
        return None;
    }
    let added: Option<Vec<Rule>> = texts
        .iter()
        .map(|text| Rule::new(List::Allow, text, "").ok())
        .collect();
    let rules = case.rules.with(added?);
    let ruling = decide(
        footprint,
        &Case {
            rules: &rules,
            ..*case
        },
    );
    (ruling.verdict == Verdict::Allow).then_some(texts)
}

fn rules_for(part: &Part, case: &Case<'_>) -> Option<Vec<String>> {
    match &part.subject {
        _ if part.nature == Nature::Reads => {
            let places = part.reads.iter().chain(&part.mentions);
            places
                .filter(|place| matches!(of_place(Access::Read, place, case), Cover::Nothing))
                .map(|place| folder_rule(place, case))
                .collect()
        }
        Subject::Command(_) => Some(vec![command_rule(part)?]),
        Subject::Name(name) | Subject::Host(name) if name.contains('*') || name.is_empty() => None,
        Subject::Host(host) => Some(vec![format!("WebFetch(domain:{host})")]),
        // Without a tool, the rule would name a whole server.
        Subject::Name(name) if name.starts_with("mcp__") && name.matches("__").count() < 2 => None,
        Subject::Name(name) => Some(vec![name.clone()]),
        Subject::Redirection(_) | Subject::Files => None,
    }
}

fn folder_rule(place: &Place, case: &Case<'_>) -> Option<String> {
    let real = place.real.as_ref()?;
    let folder = if place.entry == FileKind::Folder {
        real
    } else {
        real.parent()?
    };
    let is_too_wide = case.workspace.landmarks.home.starts_with(folder);
    (!is_too_wide).then(|| format!("Read(/{}/**)", globset::escape(&folder.to_string_lossy())))
}
