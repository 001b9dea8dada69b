//! The decision table. The first row that fits decides.

use super::footprint::Footprint;
use super::part::{Nature, Part};
use super::rules::Access;
use super::ruling::Reach;
use super::workspace::Place;
use super::{Action, Cause, List, Mode, Reviewer, Rule, Rules, Ruling, Verdict, Workspace, stem};

/// Everything besides the action that a decision depends on.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) mode: Mode,
    pub(crate) rules: &'a Rules,
    pub(crate) workspace: &'a Workspace,
    pub(crate) reviewer: Reviewer,
    /// The flavor's disposition hook says that the agent's own classifier held this action.
    pub(crate) is_held: bool,
}

pub(crate) fn decide(footprint: &Footprint, case: &Case<'_>) -> Ruling {
    use Verdict::{Allow, Ask, Checker, Deny};
    let Footprint { parts, doubt, .. } = footprint;
    let action = footprint.action();
    let mode = case.mode;

    if let Some((part, rule)) = caught(List::Deny, parts, case) {
        return Ruling::new(Deny, &part.text, Cause::Matches(rule.clone()));
    }
    if let Some(cause) = question(action) {
        return Ruling::new(Ask, action, cause);
    }
    if mode == Mode::Plan
        && let Some((part, cause)) = change(action, parts, case)
    {
        return Ruling::new(Deny, &part.text, cause);
    }
    if let Some((part, rule)) = caught(List::Ask, parts, case) {
        return Ruling::new(Ask, &part.text, Cause::Matches(rule.clone()));
    }
    if case.is_held {
        return Ruling::new(Ask, action, Cause::HeldByClassifier);
    }
    if let Some(doubt) =
        doubt.filter(|doubt| mode < Mode::Yolo || (doubt.blind && case.rules.restricts_commands()))
    {
        return Ruling::new(Ask, action, Cause::Doubt(doubt.why));
    }
    if mode < Mode::Yolo
        && let Some((part, rule)) = parts
            .iter()
            .find_map(|part| Some((part, case.rules.possibly_catching(part)?)))
    {
        return Ruling::new(Ask, &part.text, Cause::MayExpandTo(rule.clone()));
    }
    if let Some((part, cause)) = parts
        .iter()
        .find_map(|part| Some((part, protected(part, case)?)))
    {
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

fn caught<'p, 'r>(list: List, parts: &'p [Part], case: &Case<'r>) -> Option<(&'p Part, &'r Rule)> {
    parts
        .iter()
        .find_map(|part| Some((part, case.rules.catching(list, part, case.workspace)?)))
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

fn is_unproved(part: &Part, case: &Case<'_>) -> bool {
    part.nature == Nature::Unproved && case.rules.vouching(part).is_none()
}

fn protected(part: &Part, case: &Case<'_>) -> Option<Cause> {
    let workspace = case.workspace;
    let may_write = if is_unproved(part, case) {
        &part.mentions[..]
    } else {
        &[]
    };
    if part
        .writes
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
    {
        return Some(Cause::GateFiles);
    }
    let place = part
        .writes
        .iter()
        .find(|place| case.mode < Mode::Yolo && workspace.is_protected(place))?;
    Some(Cause::Protected(
        place.real.as_ref().unwrap_or(&place.named).clone(),
    ))
}

/// Which of rows 8 to 11 a part falls under.
pub(super) enum Cover<'a> {
    Reads,
    Rule(&'a Rule),
    Edits,
    Nothing,
}

impl Cover<'_> {
    fn rank(&self) -> u8 {
        match self {
            Self::Reads => 0,
            Self::Rule(_) => 1,
            Self::Edits => 2,
            Self::Nothing => 3,
        }
    }
}

pub(super) fn cover<'a>(part: &Part, case: &Case<'a>) -> Cover<'a> {
    let only_looks = matches!(part.nature, Nature::Reads | Nature::Fetches);
    if (case.mode > Mode::Plan || only_looks)
        && let Some(rule) = case.rules.naming(List::Allow, part)
    {
        return Cover::Rule(rule);
    }
    let vouching = if only_looks {
        case.rules.naming(List::ReadOnly, part)
    } else {
        case.rules.vouching(part)
    };
    if let Some(rule) = vouching {
        return Cover::Rule(rule);
    }
    if !matches!(part.nature, Nature::Reads | Nature::Edits) {
        return Cover::Nothing;
    }
    let of_place = |access, place: &Place| match case.rules.allowing(access, place, case.workspace)
    {
        _ if case.workspace.is_plan_file(place) => Cover::Reads,
        Some(rule) => Cover::Rule(rule),
        None if !case.workspace.contains(place) => Cover::Nothing,
        None if access == Access::Edit => Cover::Edits,
        None => Cover::Reads,
    };
    let reads = part.reads.iter().map(|place| of_place(Access::Read, place));
    let writes = part
        .writes
        .iter()
        .map(|place| of_place(Access::Edit, place));
    reads
        .chain(writes)
        .max_by_key(Cover::rank)
        .unwrap_or(Cover::Reads)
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
