//! What a what-if comes to.

use indexmap::IndexMap;
use serde::Serialize;

use super::rehearsal::Forecast;
use crate::policy::Verdict;

const SUGGESTIONS: usize = 5;

#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) actions: Share,
    pub(crate) commands: Share,
    /// The actions for which it is known whether a person was asked.
    pub(crate) recorded: Share,
    pub(crate) denied: usize,
    /// How many prompts each set of allow rules would save.
    savings: IndexMap<Vec<String>, usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Share {
    pub(crate) all: usize,
    pub(crate) asked: usize,
}

#[derive(Serialize)]
pub(crate) struct Changed {
    pub(crate) place: String,
    pub(crate) action: String,
    pub(crate) before: Verdict,
    pub(crate) decision: Verdict,
    pub(crate) reason: String,
    /// The rules that "always" would store.
    pub(crate) always: Option<Vec<String>>,
}

impl Share {
    fn add(&mut self, verdict: Verdict) {
        self.all += 1;
        self.asked += usize::from(verdict == Verdict::Ask);
    }

    pub(crate) fn per_100(self) -> f64 {
        (self.asked as f64 * 1000.0 / self.all.max(1) as f64).round() / 10.0
    }
}

impl Totals {
    /// Where nothing says what was decided `before`, all that is known is that it ran.
    pub(super) fn add(
        &mut self,
        forecast: Forecast,
        before: Option<Verdict>,
        place: String,
        changed: &mut dyn FnMut(Changed),
    ) {
        let Forecast {
            action,
            verdict,
            reason,
            rules,
            saved_by,
            ..
        } = forecast;
        self.actions.add(verdict);
        if action.starts_with("Bash(") {
            self.commands.add(verdict);
        }
        if let Some(before) = before {
            self.recorded.add(before);
        }
        self.denied += usize::from(verdict == Verdict::Deny);
        if let Some(rules) = saved_by.map(|rule| vec![rule]).or(rules.clone()) {
            *self.savings.entry(rules).or_default() += 1;
        }
        let before = before.unwrap_or(Verdict::Allow);
        if verdict != before {
            changed(Changed {
                place,
                action,
                before,
                decision: verdict,
                reason,
                always: rules,
            });
        }
    }

    /// The allow rules that would save the most prompts, with how many.
    pub(crate) fn suggestions(&self) -> Vec<(&[String], usize)> {
        let mut savings: Vec<_> = self
            .savings
            .iter()
            .map(|(rules, saved)| (&rules[..], *saved))
            .collect();
        savings.sort_by_key(|(_, saved)| std::cmp::Reverse(*saved));
        savings.truncate(SUGGESTIONS);
        savings
    }
}
