//! The narrow rules that an answer of "always" becomes.

use super::footprint::Footprint;
use super::part::{Nature, Part, Subject};
use super::rules::Access;
use super::stem::command_rule;
use super::table::{Case, Cover, cover, decide};
use super::workspace::{FileKind, Place};
use super::{List, Rule, Verdict};

/// The allow rules that would let the action pass, and little else. None unless they really would.
pub(crate) fn rules_to_allow(footprint: &Footprint, case: &Case<'_>) -> Option<Vec<String>> {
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
            let is_open = |place: &&Place| {
                case.workspace.contains(place)
                    || case
                        .rules
                        .allowing(Access::Read, place, case.workspace)
                        .is_some()
            };
            part.reads
                .iter()
                .filter(|place| !is_open(place))
                .map(|place| folder_rule(place, case))
                .collect()
        }
        Subject::Command(_) => Some(vec![command_rule(part)?]),
        Subject::Name(name) if name.contains('*') || name == "WebFetch()" => None,
        // Without a tool, the rule would name a whole server.
        Subject::Name(name) if name.starts_with("mcp__") && name.matches("__").count() < 2 => None,
        Subject::Name(name) => Some(vec![name.replace("WebFetch(", "WebFetch(domain:")]),
        Subject::Files => None,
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
