//! The table with the sandbox. A line either runs confined, or is judged exactly as without it.

use std::path::Path;

use super::cover::{Cover, of_place};
use super::footprint::Footprint;
use super::part::{Nature, Part};
use super::path_pattern::Access;
use super::place::Place;
use super::table::by_table;
use super::{
    Action, Boundary, Case, Cause, Mode, Ruling, Sandboxing, Verdict, boundary, effects, floor,
};
use crate::shell::Argv;

/// A word that starts in one of these is a path even if there is no such file. `/api/v1` is not.
const USUAL_ROOTS: [&str; 10] = [
    "/etc", "/home", "/mnt", "/opt", "/root", "/srv", "/tmp", "/usr", "/Users", "/var",
];

pub(crate) fn decide(footprint: &Footprint, case: &Case<'_>) -> Ruling {
    let plain = by_table(footprint, case);
    let action = footprint.action();
    if !matches!(case.sandbox, Sandboxing::Holds | Sandboxing::Tried)
        || !matches!(action, Action::Run { .. })
    {
        return plain;
    }
    let boundary = boundary(footprint, case);
    let runs_confined = boundary != Boundary::None
        && (plain.verdict == Verdict::Allow || is_left_to_sandbox(footprint, case));
    match (case.sandbox, plain.verdict) {
        _ if !runs_confined => plain,
        (Sandboxing::Tried, Verdict::Deny) => plain,
        (Sandboxing::Tried, Verdict::Allow | Verdict::Checker) if case.mode == Mode::Auto => {
            Ruling::new(Verdict::Checker, action, Cause::FailedConfined)
        }
        (Sandboxing::Tried, _) => Ruling::new(Verdict::Ask, action, Cause::FailedConfined),
        (_, Verdict::Allow) => plain,
        _ => Ruling::new(Verdict::Allow, action, Cause::Confined(boundary)),
    }
}

/// Whether all that stops it is that nobody knows what it does.
fn is_left_to_sandbox(footprint: &Footprint, case: &Case<'_>) -> bool {
    let parts = &footprint.parts;
    let in_mode = |mode| Case { mode, ..*case };
    let suits_mode = match case.mode {
        Mode::Plan => {
            let is_unknown = |part: &Part| {
                part.nature == Nature::Unproved || part.places().any(|place| place.real.is_none())
            };
            parts.iter().all(|part| part.writes.is_empty())
                && (footprint.doubt.is_some() || parts.iter().any(is_unknown))
        }
        Mode::Default | Mode::Yolo => false,
        Mode::AcceptEdits | Mode::Auto => true,
    };
    suits_mode
        && by_table(footprint, &in_mode(Mode::Yolo)).verdict == Verdict::Allow
        && floor::first(footprint, &in_mode(Mode::AcceptEdits)).is_none()
        && !parts
            .iter()
            .any(|part| wipes(part) || visibly_leaves(part, case))
}

/// The sandbox does not keep the workspace from being emptied.
fn wipes(part: &Part) -> bool {
    let mut forms = part.invocation().into_iter().flat_map(|it| &it.forms);
    forms.any(|words| effects::wipes(&Argv::of(words)))
        || part.sweeps.iter().any(|sweep| sweep.access == Access::Edit)
        || part
            .invocation()
            .is_some_and(|it| it.grave_switches.iter().any(|name| name == "-delete"))
}

fn visibly_leaves(part: &Part, case: &Case<'_>) -> bool {
    let workspace = case.workspace;
    let is_path = |place: &&Place| {
        let top = |path: &Path| path.iter().nth(1).map(ToOwned::to_owned);
        let roots = USUAL_ROOTS.iter().map(Path::new).chain([&*workspace.cwd]);
        place.exists() || roots.map(top).any(|root| root == top(&place.named))
    };
    let guesses = part
        .mentions
        .iter()
        .chain(&part.may_read)
        .chain(&part.may_write);
    let mut places = part
        .reads
        .iter()
        .chain(&part.writes)
        .chain(guesses.filter(is_path));
    places.any(|place| {
        place
            .real
            .as_ref()
            .is_some_and(|real| !workspace.landmarks.is_temporary_folder(real))
            && workspace.scratch_folder(place).is_none()
            && matches!(of_place(Access::Read, place, case), Cover::Nothing)
    })
}

/// For a task that nobody attends: the mode in which the action would not have needed a person.
pub(crate) fn lowest_mode_to_pass(footprint: &Footprint, case: &Case<'_>) -> Option<Mode> {
    let passing = if case.reviewer.enforces() {
        Verdict::Checker
    } else {
        Verdict::Allow
    };
    let passes = |mode| decide(footprint, &Case { mode, ..*case }).verdict <= passing;
    Mode::ALL
        .into_iter()
        .find(|&mode| mode > case.mode && passes(mode))
}
