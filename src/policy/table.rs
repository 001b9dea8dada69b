//! The decision table. The first row that fits decides.

use indexmap::IndexSet;

use super::cover::{Cover, cover, is_unproved};
use super::footprint::Footprint;
use super::matching::{Catch, Matcher};
use super::outline::Fit;
use super::part::{Nature, Part};
use super::ruling::{Encounter, Reach};
use super::{Action, Case, Cause, List, Mode, Reviewer, Ruling, Verdict, floor, stem};
use crate::shell::Sight;

/// As it is with no sandbox.
pub(super) fn by_table(footprint: &Footprint, case: &Case<'_>) -> Ruling {
    use Verdict::{Allow, Ask, Checker, Deny};
    let Footprint { parts, doubt, .. } = footprint;
    let action = footprint.action();
    let mode = case.mode;
    let caught = |list| {
        Matcher {
            list,
            footprint,
            case,
        }
        .catch()
    };

    let denied = caught(List::Deny);
    if let Some((Fit::Yes, (part, cause))) = denied {
        return Ruling::new(Deny, part, cause);
    }
    let search = encounter(parts);
    if let Some((part, Cause::Meets(met))) = &search
        && met.rule.list == List::Deny
        && met.exclusion.is_some()
        && case.explains_denials
    {
        return Ruling::new(Deny, part, Cause::Meets(met.clone()));
    }
    if let Some(cause) = question(action) {
        return Ruling::new(Ask, action, cause);
    }
    if mode == Mode::Plan
        && let Some((part, cause)) = change(action, parts, case)
    {
        let hindrance = part
            .hindrance
            .clone()
            .filter(|_| cause != Cause::ChangesInPlan);
        return Ruling::new(Deny, &part.text, cause).hindered_by(hindrance);
    }
    let asked = caught(List::Ask);
    if let Some((Fit::Yes, (part, cause))) = asked {
        return Ruling::new(Ask, part, cause);
    }
    if let Some((part, cause)) = search {
        return Ruling::new(Ask, part, cause);
    }
    if case.is_held {
        return Ruling::new(Ask, action, Cause::HeldByClassifier);
    }
    let stops_yolo = |sight| {
        sight == Sight::Unparsed || (sight == Sight::Blind && case.rules.restricts_commands())
    };
    if let Some(doubt) = doubt.filter(|doubt| mode < Mode::Yolo || stops_yolo(doubt.sight)) {
        return Ruling::new(Ask, action, Cause::Doubt(doubt.why));
    }
    if let Some((part, cause)) = denied
        .or(asked)
        .map(|(_, catch)| catch)
        .or_else(|| unfinished_walk(parts))
    {
        return Ruling::new(Ask, part, cause);
    }
    if let Some((part, cause)) = floor::first(footprint, case) {
        return Ruling::new(Ask, &part.text, cause);
    }
    // The parts of one action may be covered by different rows; the least covered one decides.
    let covers = parts.iter().map(|part| (part, cover(part, case)));
    match covers.rev().max_by_key(|(_, cover)| cover.rank()) {
        Some((part, Cover::Rule(rule))) => {
            Ruling::new(Allow, &part.text, Cause::Matches(rule.clone()))
        }
        None | Some((_, Cover::Reads)) => Ruling::new(Allow, action, harmless(action)),
        Some((part, Cover::Edits)) => Ruling::new(
            if mode >= Mode::AcceptEdits {
                Allow
            } else {
                Ask
            },
            &part.text,
            Cause::Edits,
        ),
        Some((part, Cover::Nothing)) => match (mode, unreviewed(parts, case)) {
            (Mode::Yolo, _) => Ruling::new(Allow, &part.text, Cause::Yolo),
            (Mode::Auto, None) => uncovered(Checker, part, case),
            (Mode::Auto, Some((part, reach))) => {
                Ruling::new(Ask, &part.text, Cause::Unreviewed(reach))
            }
            _ => uncovered(Ask, part, case),
        },
    }
}

/// A walk that meets what a rule names. One that meets a deny rule comes first.
fn encounter(parts: &[Part]) -> Option<Catch> {
    let sweeps = parts
        .iter()
        .flat_map(|part| part.sweeps.iter().map(move |sweep| (part, sweep)));
    let meetings =
        sweeps.flat_map(|(part, sweep)| sweep.meets.iter().map(move |met| (part, sweep, met)));
    let (part, sweep, (path, _, rule)) = meetings.min_by_key(|(_, _, (_, _, rule))| rule.list)?;
    let obstacles: IndexSet<_> = part
        .sweeps
        .iter()
        .flat_map(|sweep| &sweep.meets)
        .map(|(_, obstacle, _)| obstacle)
        .collect();
    let exclusion = sweep
        .dialect
        .map(|dialect| dialect.exclusion(obstacles.into_iter()));
    let encounter = Encounter {
        path: path.clone(),
        rule: rule.clone(),
        exclusion,
    };
    Some((part.text.clone(), Cause::Meets(Box::new(encounter))))
}

fn unfinished_walk(parts: &[Part]) -> Option<Catch> {
    parts.iter().find_map(|part| {
        let rule = part
            .sweeps
            .iter()
            .find_map(|sweep| sweep.unchecked.clone())?;
        Some((part.text.clone(), Cause::TooManyFiles(rule)))
    })
}

fn question(action: &Action) -> Option<Cause> {
    match action {
        Action::LeavePlan => Some(Cause::LeavesPlan),
        Action::Question(_) => Some(Cause::Question),
        Action::Unidentified { .. } => Some(Cause::Unidentified),
        _ => None,
    }
}

fn change<'p>(action: &Action, parts: &'p [Part], case: &Case<'_>) -> Option<(&'p Part, Cause)> {
    if let Some(part) = parts.iter().find(|part| {
        !part
            .writes
            .iter()
            .all(|place| case.workspace.is_plan_file(place))
    }) {
        return Some((part, Cause::ChangesInPlan));
    }
    let part = parts.iter().find(|part| is_unproved(part, case))?;
    let rule = if matches!(action, Action::Run { .. }) {
        stem::command_rule(part)
    } else {
        None
    };
    Some((part, Cause::UnprovedInPlan(rule)))
}

fn harmless(action: &Action) -> Cause {
    match action {
        Action::Run { .. } | Action::Read(_) => Cause::OnlyReads,
        _ => Cause::Bookkeeping,
    }
}

fn outside(part: &Part, case: &Case<'_>) -> Option<Reach> {
    let place = part
        .places()
        .find(|place| !case.workspace.contains(place))?;
    Some(
        place
            .real
            .clone()
            .map_or_else(|| Reach::Unlocated(place.named.clone()), Reach::Outside),
    )
}

fn uncovered(verdict: Verdict, part: &Part, case: &Case<'_>) -> Ruling {
    if matches!(part.nature, Nature::Reads | Nature::Edits)
        && let Some(reach) = outside(part, case)
    {
        return Ruling::new(verdict, &part.text, Cause::Reaches(reach));
    }
    // Allow rules must match the outermost command, so that is the one to name.
    let outermost = part
        .invocation()
        .map(|invocation| crate::shell::spell(&invocation.words));
    Ruling::new(
        verdict,
        outermost.as_ref().unwrap_or(&part.text),
        Cause::NoRule,
    )
    .hindered_by(part.hindrance.clone())
}

/// What Grok's classifier is known to wave through without looking.
fn unreviewed<'p>(parts: &'p [Part], case: &Case<'_>) -> Option<(&'p Part, Reach)> {
    let mut uncovered = parts.iter().filter(|part| {
        case.reviewer == Reviewer::Native && matches!(cover(part, case), Cover::Nothing)
    });
    uncovered.find_map(|part| {
        let runs_inline_code = part
            .invocation()
            .is_some_and(|invocation| invocation.runs_inline_code);
        Some((
            part,
            outside(part, case).or(runs_inline_code.then_some(Reach::InlineCode))?,
        ))
    })
}
