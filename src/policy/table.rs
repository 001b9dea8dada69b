//! The decision table. The first row that fits decides.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::part::{self, Nature, Part, Parts};
use super::rules::Access;
use super::workspace::Place;
use super::{Action, Disk, List, Mode, Reviewer, Rule, Rules, Workspace, always};
use crate::text::code;

/// Everything besides the action that a decision depends on.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) mode: Mode,
    pub(crate) rules: &'a Rules,
    pub(crate) workspace: &'a Workspace,
    pub(crate) disk: &'a dyn Disk,
    pub(crate) reviewer: Reviewer,
    /// The flavor's disposition hook says that the agent's own classifier held this action.
    pub(crate) held: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Allow,
    Checker,
    Ask,
    Deny,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Checker => "checker",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub(crate) struct Ruling {
    pub(crate) verdict: Verdict,
    pub(crate) row: u8,
    /// Names the part that caused it, and the rule with its source. Markdown.
    pub(crate) reason: String,
}

impl Ruling {
    fn new(verdict: Verdict, row: u8, reason: String) -> Self {
        Self { verdict, row, reason }
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (row {})", self.reason, self.row)
    }
}

pub(crate) fn decide(action: &Action, case: &Case<'_>) -> Ruling {
    use Verdict::{Allow, Ask, Checker, Deny};
    let Parts { parts, doubt } = part::parts(action, case);
    let (mode, whole) = (case.mode, || code(&action.to_string()));

    if let Some(reason) = caught(List::Deny, &parts, case) {
        return Ruling::new(Deny, 1, reason);
    }
    if let Some(reason) = question(action) {
        return Ruling::new(Ask, 2, reason);
    }
    if let Some(reason) = change(action, &parts, case).filter(|_| mode == Mode::Plan) {
        return Ruling::new(Deny, 3, reason);
    }
    if let Some(reason) = caught(List::Ask, &parts, case) {
        return Ruling::new(Ask, 4, reason);
    }
    if case.held {
        return Ruling::new(Ask, 5, format!("the agent's own classifier held {}", whole()));
    }
    if let Some(doubt) =
        doubt.filter(|doubt| mode < Mode::Yolo || (doubt.blind && case.rules.restricts_commands()))
    {
        return Ruling::new(Ask, 6, format!("{} {}, so what it does cannot be checked", whole(), doubt.why));
    }
    let mut unsure = parts.iter().filter(|_| mode < Mode::Yolo);
    if let Some((part, rule)) = unsure.find_map(|part| Some((part, case.rules.possibly_catching(part)?))) {
        return Ruling::new(Ask, 6, format!("{} may expand to what {rule} names", code(&part.text)));
    }
    if let Some(reason) = parts.iter().find_map(|part| protected(part, case)) {
        return Ruling::new(Ask, 7, reason);
    }
    // The parts of one action may be covered by different rows; the least covered one decides.
    let covers = parts.iter().map(|part| (part, cover(part, case)));
    match covers.rev().max_by_key(|(_, cover)| cover.rank()) {
        Some((part, Cover::Rule(rule))) => {
            Ruling::new(Allow, 8, format!("{} matches {rule}", code(&part.text)))
        }
        None | Some((_, Cover::Reads)) => Ruling::new(Allow, 9, format!("{} {}", whole(), harmless(action))),
        Some((part, Cover::Edits)) => {
            let verdict = if mode >= Mode::AcceptEdits { Allow } else { Ask };
            Ruling::new(verdict, 10, format!("{} edits files in the workspace", code(&part.text)))
        }
        Some((part, Cover::Nothing)) => match (mode, unreviewed(&parts, case)) {
            (Mode::Yolo, _) => Ruling::new(Allow, 11, format!("yolo runs {}", code(&part.text))),
            (Mode::Auto, None) => Ruling::new(Checker, 11, uncovered(part, case)),
            (Mode::Auto, Some(reason)) => Ruling::new(Ask, 11, reason),
            _ => Ruling::new(Ask, 11, uncovered(part, case)),
        },
    }
}

fn caught(list: List, parts: &[Part], case: &Case<'_>) -> Option<String> {
    let catch = |part: &Part| {
        Some(format!("{} matches {}", code(&part.text), case.rules.catching(list, part, case.workspace)?))
    };
    parts.iter().find_map(catch)
}

fn question(action: &Action) -> Option<String> {
    match action {
        Action::LeavePlan => Some("only a person can switch to a higher mode".into()),
        Action::Question(_) => Some("the agent has a question for a person".into()),
        Action::Unidentified { .. } => Some("the agent does not say which tool this is".into()),
        _ => None,
    }
}

fn change(action: &Action, parts: &[Part], case: &Case<'_>) -> Option<String> {
    if let Some(part) =
        parts.iter().find(|part| !part.writes.iter().all(|place| case.workspace.is_plan_file(place)))
    {
        return Some(format!("plan changes nothing, and {} changes files", code(&part.text)));
    }
    let part = parts.iter().find(|part| part.nature == Nature::Unproved)?;
    let rule = always::command_rule(part).filter(|_| matches!(action, Action::Run { .. }));
    let way_out = rule.map(|rule| format!("; if it is, add {} to `read_only` in the config", code(&rule)));
    Some(format!(
        "plan changes nothing, and {} is not proved read-only{}",
        code(&part.text),
        way_out.unwrap_or_default()
    ))
}

fn protected(part: &Part, case: &Case<'_>) -> Option<String> {
    let workspace = case.workspace;
    let may_write =
        part.writes.iter().chain(part.mentions.iter().filter(|_| part.nature == Nature::Unproved));
    if may_write.into_iter().any(|place| workspace.is_gate_file(place))
        || part.writes.iter().any(|place| workspace.holds_gate_file(place))
        || part.invocation().is_some_and(|invocation| invocation.steers_gate)
    {
        return Some(format!("{} may change the files that decide what is allowed", code(&part.text)));
    }
    let place = part.writes.iter().find(|place| case.mode < Mode::Yolo && workspace.is_protected(place))?;
    Some(format!("{} writes the protected file {}", code(&part.text), place.quoted()))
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
    let vouched =
        case.rules.naming(List::ReadOnly, part).filter(|_| only_looks || part.nature == Nature::Vouched);
    if let Some(rule) =
        case.rules.naming(List::Allow, part).filter(|_| case.mode > Mode::Plan || only_looks).or(vouched)
    {
        return Cover::Rule(rule);
    }
    if !matches!(part.nature, Nature::Reads | Nature::Edits) {
        return Cover::Nothing;
    }
    let of_place = |access, place: &Place| match case.rules.allowing(access, place, case.workspace) {
        _ if case.workspace.is_plan_file(place) => Cover::Reads,
        Some(rule) => Cover::Rule(rule),
        None if !case.workspace.contains(place) => Cover::Nothing,
        None if access == Access::Edit => Cover::Edits,
        None => Cover::Reads,
    };
    let reads = part.reads.iter().map(|place| of_place(Access::Read, place));
    let writes = part.writes.iter().map(|place| of_place(Access::Edit, place));
    reads.chain(writes).max_by_key(Cover::rank).unwrap_or(Cover::Reads)
}

fn harmless(action: &Action) -> &'static str {
    match action {
        Action::Run { .. } | Action::Read(_) => "only reads, inside the workspace",
        _ => "is the agent's own bookkeeping",
    }
}

fn outside<'p>(part: &'p Part, case: &Case<'_>) -> Option<&'p Place> {
    part.places().find(|place| !case.workspace.contains(place))
}

fn uncovered(part: &Part, case: &Case<'_>) -> String {
    let text = code(&part.text);
    match outside(part, case).filter(|_| matches!(part.nature, Nature::Reads | Nature::Edits)) {
        Some(place) if place.real.is_none() => {
            format!("{text} touches {}, which cannot be located", place.quoted())
        }
        Some(place) => format!("{text} touches {}, outside the workspace", place.quoted()),
        None => {
            // Allow rules must match the outermost command, so that is the one to name.
            let outermost = part.invocation().map(|invocation| code(&crate::shell::spell(&invocation.words)));
            format!("no rule allows {}", outermost.unwrap_or(text))
        }
    }
}

/// What an agent's own classifier is known to wave through without looking.
fn unreviewed(parts: &[Part], case: &Case<'_>) -> Option<String> {
    let mut uncovered = parts
        .iter()
        .filter(|part| case.reviewer == Reviewer::Native && matches!(cover(part, case), Cover::Nothing));
    uncovered.find_map(|part| {
        let what = match outside(part, case) {
            Some(place) if place.real.is_none() => format!("may touch any path through {}", place.quoted()),
            Some(place) => format!("touches {}, outside the workspace", place.quoted()),
            None => part
                .invocation()
                .filter(|invocation| invocation.runs_inline_code)
                .map(|_| "runs inline code".into())?,
        };
        Some(format!("{} {what}, which the agent's classifier does not review", code(&part.text)))
    })
}
