//! What lets a part pass: an allow rule, a `read_only` rule, or that it stays in the workspace.

use super::command_pattern::CommandPattern;
use super::invocation::{Invocation, joined};
use super::part::{Nature, Part, Subject};
use super::path_pattern::{Access, fold};
use super::pattern::{Pattern, matches_host};
use super::place::Place;
use super::{Case, List, Mode, Rule, programs, stem};
use crate::shell::{self, Word};
use crate::wildcard::matches_wildcard;

/// Which of rows 8 to 11 a part falls under.
pub(super) enum Cover<'a> {
    Reads,
    Rule(&'a Rule),
    Edits,
    Nothing,
}

impl Cover<'_> {
    pub(super) fn rank(&self) -> u8 {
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
        && let Some(rule) =
            naming(List::Unconfined, part, case).or_else(|| naming(List::Allow, part, case))
    {
        return Cover::Rule(rule);
    }
    let vouching = if only_looks {
        naming(List::ReadOnly, part, case)
    } else {
        vouching(part, case)
    };
    if let Some(rule) = vouching {
        return Cover::Rule(rule);
    }
    if !matches!(part.nature, Nature::Reads | Nature::Edits) {
        return Cover::Nothing;
    }
    let reads = part
        .reads
        .iter()
        .chain(&part.mentions)
        .map(|place| of_place(Access::Read, place, case));
    let writes = part
        .writes
        .iter()
        .map(|place| of_place(Access::Edit, place, case));
    reads
        .chain(writes)
        .max_by_key(Cover::rank)
        .unwrap_or(Cover::Reads)
}

pub(super) fn of_place<'a>(access: Access, place: &Place, case: &Case<'a>) -> Cover<'a> {
    let rule = place.real.as_ref().and_then(|real| {
        let counts = |rule: &Rule| counts(rule, case);
        case.rules
            .for_path(List::Allow, access, real, case.workspace, &counts)
    });
    let is_inside = || case.workspace.contains(place) || case.workspace.is_memory(place);
    match rule {
        _ if case.workspace.is_plan_file(place) => Cover::Reads,
        Some(rule) => Cover::Rule(rule),
        None if access == Access::Read && case.workspace.is_saved_output(place) => Cover::Reads,
        None if !is_inside() => Cover::Nothing,
        None if access == Access::Edit => Cover::Edits,
        None => Cover::Reads,
    }
}

/// What was saved in an agent was not saved with plan in mind.
fn counts(rule: &Rule, case: &Case<'_>) -> bool {
    !rule.is_adopted || case.mode > Mode::Plan
}

pub(super) fn is_unproved(part: &Part, case: &Case<'_>) -> bool {
    part.nature == Nature::Unproved && vouching(part, case).is_none()
}

/// The `read_only` rule that vouches for a part which the gate cannot prove harmless by itself.
fn vouching<'a>(part: &Part, case: &Case<'a>) -> Option<&'a Rule> {
    let is_open = matches!(part.nature, Nature::Unproved | Nature::Other);
    if !is_open || part.is_guessed || !part.writes.is_empty() {
        return None;
    }
    naming(List::ReadOnly, part, case)
}

/// The allow or `read_only` rule that names `part` just as it is written.
pub(super) fn naming<'a>(list: List, part: &Part, case: &Case<'a>) -> Option<&'a Rule> {
    naming_among(list, part, case, &|rule| counts(rule, case))
}

/// Whether the agent itself would let another rule overrule this deny or ask rule for `part`.
pub(super) fn is_overruled(rule: &Rule, part: &Part, case: &Case<'_>) -> bool {
    let overrules = |exception: &Rule| exception.outranks(rule);
    rule.rank.is_some() && naming_among(List::Exception, part, case, &overrules).is_some()
}

fn naming_among<'a>(
    list: List,
    part: &Part,
    case: &Case<'a>,
    counts: &dyn Fn(&Rule) -> bool,
) -> Option<&'a Rule> {
    let among_others = |names: &dyn Fn(&Pattern) -> bool| {
        let mut rules = case.rules.for_others(list);
        rules.find(|(rule, pattern)| counts(rule) && names(pattern))
    };
    let found = match &part.subject {
        Subject::Command(invocation) => {
            let mut forms = [invocation].into_iter().chain(&invocation.essence);
            forms.find_map(|form| {
                let mut rules = case.rules.for_commands(list, &form.programs);
                rules.find(|(rule, pattern)| {
                    counts(rule) && names_command(pattern, form, part, case)
                })
            })
        }
        Subject::Host(host) => among_others(&|pattern| match pattern {
            Pattern::Host(wanted) => matches_host(wanted, host),
            _ => false,
        }),
        Subject::Name(name) => among_others(&|pattern| match pattern {
            Pattern::Name(wanted) => matches_wildcard(&fold(wanted, false), &fold(name, false)),
            _ => false,
        }),
        Subject::Redirection(_) | Subject::Files => None,
    };
    found.map(|(rule, _)| rule)
}

fn names_command(pattern: &Pattern, invocation: &Invocation, part: &Part, case: &Case<'_>) -> bool {
    match pattern {
        Pattern::Command(command) if command.is_for_kin() => {
            stem::kin(invocation).is_some_and(|kin| command.is_spelt(&kin))
                && invocation.grave_switches.is_empty()
                && stays_in_bounds(invocation, part, case)
        }
        Pattern::Command(command) => {
            command.names(&invocation.exact, invocation.assignments)
                && (!command.is_open_ended()
                    || (covers_all_it_starts(command, invocation, case)
                        && stays_in_bounds(invocation, part, case)))
        }
        Pattern::Typed(typed) => {
            matches_wildcard(typed, &invocation.sources[0])
                && invocation.unvouched.is_empty()
                && stays_in_bounds(invocation, part, case)
        }
        _ => false,
    }
}

/// `Bash(find *)` says nothing of `-delete`, nor of the program after `-exec`.
fn covers_all_it_starts(
    command: &CommandPattern,
    invocation: &Invocation,
    case: &Case<'_>,
) -> bool {
    let is_covered = |words: &Vec<Word>| {
        let mut own_rules = case
            .rules
            .for_commands(List::Allow, &[shell::program_name(&words[0])]);
        let names = |pattern: &Pattern| match pattern {
            Pattern::Command(own) => own.names(&joined(words), 0),
            _ => false,
        };
        command.spells_out(&words[0].text)
            || programs::prove(words).is_some_and(|proof| {
                proof.writes.is_empty() && proof.remote.is_none() && proof.unless_file.is_empty()
            })
            || own_rules.any(|(_, pattern)| names(pattern))
    };
    invocation
        .grave_switches
        .iter()
        .all(|switch| command.spells_out(switch))
        && invocation.unvouched.iter().all(is_covered)
}

/// `Bash(rm *)` is for the workspace, and for the paths that other rules allow.
fn stays_in_bounds(invocation: &Invocation, part: &Part, case: &Case<'_>) -> bool {
    let reads = part
        .reads
        .iter()
        .map(|place| of_place(Access::Read, place, case));
    let writes = part
        .writes
        .iter()
        .map(|place| of_place(Access::Edit, place, case));
    !invocation.is_file_command
        || !reads
            .chain(writes)
            .any(|cover| matches!(cover, Cover::Nothing))
}
