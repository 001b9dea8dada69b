//! The deny and ask rules that an action runs into, or may.

use std::path::PathBuf;

use super::command_pattern::{Clause, Suspect};
use super::cover::is_overruled;
use super::footprint::Footprint;
use super::invocation::Invocation;
use super::outline::Fit;
use super::part::{Part, Subject};
use super::path_pattern::Access;
use super::pattern::{Given, Pattern, matches_host};
use super::place::Place;
use super::ruling::Cause;
use super::tool_use::ToolUse;
use super::{Action, Case, List, Rule};
use crate::wildcard::matches_wildcard;

/// The text of a part, and what it runs into.
pub(super) type Catch = (String, Cause);

/// The rules of one list, tried on one action.
pub(super) struct Matcher<'a> {
    pub(super) list: List,
    pub(super) footprint: &'a Footprint,
    pub(super) case: &'a Case<'a>,
}

impl<'a> Matcher<'a> {
    /// What matches for sure, or else the first thing that may.
    pub(super) fn catch(&self) -> Option<(Fit, Catch)> {
        let of_parts = self.footprint.parts.iter().filter_map(|part| {
            let (fit, cause) = self.part(part)?;
            Some((fit, (part.text.clone(), cause)))
        });
        surest(of_parts.chain(std::iter::once_with(|| self.whole()).flatten()))
    }

    /// Rules about the tool, or about several commands.
    fn whole(&self) -> Option<(Fit, Catch)> {
        let Footprint {
            parts, analysis, ..
        } = self.footprint;
        let fits = self
            .case
            .rules
            .for_others(self.list)
            .map(|(rule, pattern)| match pattern {
                Pattern::Clauses(clauses) => (clauses_fit(clauses, parts), rule),
                Pattern::Tool { name, given } => (
                    tool_fit(name, given, analysis.action(), analysis.tool_use()),
                    rule,
                ),
                _ => (Fit::No, rule),
            });
        let (fit, cause) = best(fits)?;
        Some((fit, (analysis.action().to_string(), cause)))
    }

    fn part(&self, part: &Part) -> Option<(Fit, Cause)> {
        let by_subject = match &part.subject {
            Subject::Command(invocation) => self.command(invocation, part),
            _ => self.names(part),
        };
        if let Some((Fit::Yes, _)) = by_subject {
            return by_subject;
        }
        let reads = part.reads.iter().chain(&part.reads_in_history);
        if let Some(rule) =
            with_access(reads, &part.writes).find_map(|(access, place)| self.place(access, place))
        {
            return Some((Fit::Yes, Cause::Matches(rule.clone())));
        }
        by_subject.or_else(|| {
            Some((
                Fit::Maybe,
                self.guessed(part).or_else(|| self.adrift(part))?,
            ))
        })
    }

    fn command(&self, invocation: &Invocation, part: &Part) -> Option<(Fit, Cause)> {
        let rules = self
            .case
            .rules
            .for_commands(self.list, &invocation.programs)
            .filter(|(rule, _)| !is_overruled(rule, part, self.case));
        let suspect = Suspect::new(invocation);
        best(rules.map(|(rule, pattern)| {
            match pattern {
                Pattern::Command(command) => (command.fit(&suspect), rule),
                Pattern::Typed(typed) => (
                    Fit::sure_if(
                        invocation
                            .sources
                            .iter()
                            .any(|source| matches_wildcard(typed, source)),
                    ),
                    rule,
                ),
                _ => (Fit::No, rule),
            }
        }))
    }

    fn names(&self, part: &Part) -> Option<(Fit, Cause)> {
        // Agents differ in the case and punctuation that they keep of a tool's name.
        let fold = |text: &str| super::path_pattern::fold(text, true).replace(['-', '.'], "_");
        let own = match &part.subject {
            Subject::Name(name) => Some(name),
            _ => None,
        };
        let names: Vec<String> = own
            .into_iter()
            .chain(&part.aliases)
            .map(|name| fold(name))
            .collect();
        best(
            self.case
                .rules
                .for_others(self.list)
                .filter(|(rule, _)| !is_overruled(rule, part, self.case))
                .map(|(rule, pattern)| {
                    let fit = match (pattern, &part.subject) {
                        (Pattern::Host(wanted), Subject::Host(host)) => {
                            Fit::sure_if(matches_host(wanted, host))
                                .max(Fit::maybe_if(host.is_empty()))
                        }
                        (Pattern::Name(wanted), _) => {
                            let is_unnamed = own.is_some_and(|own| {
                                wanted
                                    .strip_prefix(own.trim_end_matches("()"))
                                    .is_some_and(|rest| rest.starts_with('('))
                            });
                            let wanted = fold(wanted);
                            Fit::sure_if(names.iter().any(|name| matches_wildcard(&wanted, name)))
                                .max(Fit::maybe_if(is_unnamed))
                        }
                        _ => Fit::No,
                    };
                    (fit, rule)
                }),
        )
    }

    fn place(&self, access: Access, place: &Place) -> Option<&'a Rule> {
        let Case {
            rules, workspace, ..
        } = self.case;
        place
            .spellings()
            .find_map(|path| rules.stopping(self.list, access, path, workspace))
    }

    /// A word that may be a path counts only if that file exists.
    fn guessed(&self, part: &Part) -> Option<Cause> {
        let mut existing =
            with_access(&part.may_read, &part.may_write).filter(|(_, place)| place.exists());
        existing.find_map(|(access, place)| {
            Some(Cause::MayTouch(
                place.named.clone(),
                self.place(access, place)?.clone(),
            ))
        })
    }

    fn adrift(&self, part: &Part) -> Option<Cause> {
        let reads = part
            .reads
            .iter()
            .chain(&part.reads_in_history)
            .chain(&part.may_read);
        let places = with_access(reads, part.writes.iter().chain(&part.may_write));
        places
            .filter(|(_, place)| place.is_adrift())
            .find_map(|(access, place)| {
                let could_match = |rule: &&Rule| {
                    place
                        .last_name()
                        .zip(rule.path())
                        .is_none_or(|(name, pattern)| pattern.could_match_name(name))
                };
                let rule = self
                    .case
                    .rules
                    .restricting(self.list, access)
                    .find(could_match)?;
                Some(Cause::MayBe(PathBuf::from(&place.named), rule.clone()))
            })
    }
}

fn with_access<'p>(
    reads: impl IntoIterator<Item = &'p Place>,
    writes: impl IntoIterator<Item = &'p Place>,
) -> impl Iterator<Item = (Access, &'p Place)> {
    let reads = reads.into_iter().map(|place| (Access::Read, place));
    reads.chain(writes.into_iter().map(|place| (Access::Edit, place)))
}

/// The first that fits for sure, or else the first that may.
fn surest<T>(fits: impl Iterator<Item = (Fit, T)>) -> Option<(Fit, T)> {
    let mut possible = None;
    for (fit, item) in fits {
        match fit {
            Fit::Yes => return Some((fit, item)),
            Fit::Maybe => possible = possible.or(Some((fit, item))),
            Fit::No => {}
        }
    }
    possible
}

fn best<'r>(fits: impl Iterator<Item = (Fit, &'r Rule)>) -> Option<(Fit, Cause)> {
    Some(match surest(fits)? {
        (Fit::Yes, rule) => (Fit::Yes, Cause::Matches(rule.clone())),
        (fit, rule) => (fit, Cause::MayMatch(rule.clone())),
    })
}

/// The commands must come in the rule's order. Other commands may lie between them.
fn clauses_fit(clauses: &[Clause], parts: &[Part]) -> Fit {
    let mut commands = parts.iter().filter_map(Part::invocation);
    let mut next = |fit: &dyn Fn(&Suspect<'_>) -> Fit| {
        let mut fits = commands.by_ref().map(|it| fit(&Suspect::new(it)));
        fits.find(|fit| *fit != Fit::No).unwrap_or(Fit::No)
    };
    let fits = clauses.iter().map(|clause| match clause {
        Clause::Runs(command) => next(&|suspect| command.fit(suspect)),
        Clause::PipesTo(command) => {
            next(&|suspect| Fit::sure_if(suspect.invocation.is_piped_to).min(command.fit(suspect)))
        }
        Clause::Redirects(wanted) => Fit::sure_if(parts.iter().any(|part| match &part.subject {
            Subject::Redirection(target) => matches_wildcard(wanted, target),
            _ => false,
        })),
    });
    fits.min().unwrap_or(Fit::No)
}

fn tool_fit(wanted: &str, given: &Given, action: &Action, tool_use: &ToolUse) -> Fit {
    // `CronCreate` is `cron_create` elsewhere.
    let fold = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let wanted = fold(wanted);
    if !tool_use
        .names(action)
        .any(|name| matches_wildcard(&wanted, &fold(name)))
    {
        return Fit::No;
    }
    let mut parameters = tool_use.parameters.iter();
    match given {
        Given::Anything => Fit::Yes,
        Given::Parameter { key, value } => Fit::sure_if(
            parameters.any(|(name, given)| name == key && matches_wildcard(value, given)),
        ),
        Given::Unknown(text) => {
            Fit::sure_if(parameters.any(|(_, given)| matches_wildcard(text, given))).max(Fit::Maybe)
        }
    }
}
