//! What asks whatever an allow rule or a checker says.

use std::path::Path;

use super::cover::{self, Cover};
use super::footprint::Footprint;
use super::part::Part;
use super::path_pattern::Access;
use super::place::Place;
use super::ruling::Cause;
use super::{Action, Case, List, Mode, Rule};
use crate::shell::Doubt;

/// Below the home folder.
pub(super) const CREDENTIALS: &[&str] = &[
    ".aws",
    ".azure",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh/hosts.yml",
    ".config/git/credentials",
    ".docker/config.json",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".git-credentials",
    ".gnupg",
    ".grok/auth.json",
    ".kube/config",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".qwen/oauth_creds.json",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Keychains",
];

/// The first part that asks, and why.
pub(super) fn first<'f>(footprint: &'f Footprint, case: &Case<'_>) -> Option<(&'f Part, Cause)> {
    let of_part = |part: &Part| {
        let below_yolo = || {
            (case.mode < Mode::Yolo).then(|| {
                protected(part, case)
                    .or_else(|| credentials(part, case))
                    .or_else(|| agents_secret(part, footprint, case))
            })?
        };
        removal(part, case)
            .or_else(|| changes_gate(part, footprint, case).then_some(Cause::GateFiles))
            .or_else(below_yolo)
    };
    footprint
        .parts
        .iter()
        .find_map(|part| Some((part, of_part(part)?)))
}

fn removal(part: &Part, case: &Case<'_>) -> Option<Cause> {
    let workspace = case.workspace;
    let precious = || {
        workspace
            .folders()
            .chain([&*workspace.landmarks.home])
            .filter(|folder| folder.is_absolute())
            .flat_map(Path::ancestors)
    };
    let place = part
        .removes
        .iter()
        .find(|place| precious().any(|folder| place.could_be(folder)))?;
    Some(match &place.real {
        Some(real) => Cause::Removes(real.clone()),
        None => Cause::MayRemove(place.named.clone()),
    })
}

fn changes_gate(part: &Part, footprint: &Footprint, case: &Case<'_>) -> bool {
    let workspace = case.workspace;
    let is_unproved = cover::is_unproved(part, case);
    let may_write = part.mentions.iter().filter(|_| is_unproved);
    let writes_unseen = part
        .writes
        .iter()
        .chain(&part.may_write)
        .any(Place::is_adrift)
        || (is_unproved && footprint.doubt.is_some_and(Doubt::hides_commands))
        || part
            .invocation()
            .is_some_and(|invocation| invocation.runs_inline_code);
    let names_gate_file = || matches!(footprint.action(), Action::Run { line, .. } if workspace.has_gate_file_in(line));
    part.writes
        .iter()
        .chain(may_write)
        .any(|place| workspace.is_gate_file(place))
        || part
            .writes
            .iter()
            .any(|place| workspace.holds_gate_file(place))
        || part
            .invocation()
            .is_some_and(|invocation| invocation.steers_gate)
        || (writes_unseen && names_gate_file())
}

fn protected(part: &Part, case: &Case<'_>) -> Option<Cause> {
    let place = part
        .writes
        .iter()
        .find(|place| case.workspace.is_protected(place))?;
    Some(Cause::Protected(
        place.real.as_ref().unwrap_or(&place.named).clone(),
    ))
}

/// Whether it names well-known credentials or the gate's own files, which the sandbox hides.
pub(super) fn names_hidden(part: &Part, case: &Case<'_>) -> bool {
    let workspace = case.workspace;
    part.places().filter(|place| place.exists()).any(|place| {
        credential(place, &workspace.landmarks.home).is_some()
            || (workspace.is_gate_file(place) && !workspace.contains(place))
    })
}

/// Which of [`CREDENTIALS`] it is, or lies in.
fn credential(place: &Place, home: &Path) -> Option<&'static str> {
    let mut below_home = place
        .spellings()
        .filter_map(|path| path.strip_prefix(home).ok());
    below_home.find_map(|below| {
        CREDENTIALS
            .iter()
            .copied()
            .find(|name| below.starts_with(name))
    })
}

fn credentials(part: &Part, case: &Case<'_>) -> Option<Cause> {
    let workspace = case.workspace;
    let home = &workspace.landmarks.home;
    let guesses = part
        .may_read
        .iter()
        .chain(&part.may_write)
        .filter(|place| place.exists());
    for place in part.reads.iter().chain(&part.writes).chain(guesses) {
        let Some(name) = credential(place, home) else {
            continue;
        };
        let is_workspace = workspace.cwd.starts_with(home.join(name));
        if !is_workspace && !is_allowed_by_name(name, place, part, case) {
            return Some(Cause::Credentials(place.named.clone()));
        }
    }
    part.sweeps
        .iter()
        .filter(|sweep| !sweep.search.filter.skips_hidden)
        .find_map(|sweep| {
            let folder = &sweep.search.folder;
            let is_above = |name: &&str| {
                home.join(name)
                    .parent()
                    .is_some_and(|parent| parent.starts_with(folder))
            };
            CREDENTIALS
                .iter()
                .any(is_above)
                .then(|| Cause::MayHoldCredentials(folder.clone()))
        })
}

/// A file that the agent alone would ask about, unless a rule allows it.
fn agents_secret(part: &Part, footprint: &Footprint, case: &Case<'_>) -> Option<Cause> {
    let tool_use = footprint.analysis.tool_use();
    let place = part.reads.iter().find(|place| {
        place
            .last_name()
            .is_some_and(|name| tool_use.is_secret(name))
            && !matches!(cover::of_place(Access::Read, place, case), Cover::Rule(_))
    })?;
    Some(Cause::Credentials(place.named.clone()))
}

/// A rule that spells it out is the person's own word.
fn is_allowed_by_name(name: &str, place: &Place, part: &Part, case: &Case<'_>) -> bool {
    let spells_it = |rule: &Rule| rule.text.contains(name);
    let is_allowed = |access| matches!(cover::of_place(access, place, case), Cover::Rule(_));
    cover::naming(List::Allow, part, case).is_some_and(spells_it)
        || (case.rules.for_paths(List::Allow).any(spells_it)
            && (is_allowed(Access::Read) || is_allowed(Access::Edit)))
}
