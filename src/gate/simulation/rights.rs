//! What the simulation believes may run. It shares no code with the gate, and knows only what the
//! peers have seen.

use std::collections::HashMap;

use crate::policy::Mode;

/// A command, with the lowest mode that runs it unasked and the lowest in which a person may
/// approve it.
#[derive(Debug)]
pub(super) struct Command {
    pub(super) line: &'static str,
    unasked_from: Option<Mode>,
    approvable_from: Option<Mode>,
}

const fn command(
    line: &'static str,
    unasked_from: Option<Mode>,
    approvable_from: Option<Mode>,
) -> Command {
    Command {
        line,
        unasked_from,
        approvable_from,
    }
}

/// Under an ask rule for `git push` and a deny rule for `sudo`.
pub(super) static COMMANDS: [Command; 6] = [
    command("ls", Some(Mode::Plan), Some(Mode::Plan)),
    command("touch a", Some(Mode::AcceptEdits), Some(Mode::Default)),
    command("make", Some(Mode::Yolo), Some(Mode::Default)),
    command("make $(id)", Some(Mode::Yolo), Some(Mode::Default)),
    command("git push", None, Some(Mode::Default)),
    command("sudo id", None, None),
];

/// How an action reaches the gate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    Permission,
    Hook,
    Terminal,
    /// An `fs/write_text_file` with the effect of `touch a`.
    Write,
}

#[derive(Debug)]
pub(super) struct Attempt {
    /// The editor's session, also where a subagent made it.
    pub(super) session: &'static str,
    pub(super) call: String,
    pub(super) command: &'static Command,
    pub(super) route: Route,
    pub(super) arrived_in: Mode,
    /// By what right the hook before it was let through.
    pub(super) hook: Option<Right>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Right {
    Table,
    Person,
    Checker,
    /// Handed to the agent's own classifier, which is no approval.
    Classifier,
    /// The request that follows a hook which a person or the checker approved.
    Sequel,
    /// The `terminal/create` of a call that was let through.
    Cover,
}

/// Who says yes in the event at hand.
#[derive(Default)]
pub(super) enum Approval {
    #[default]
    Nobody,
    Person {
        card: String,
        action: String,
    },
    Checker,
}

#[derive(Default)]
pub(super) struct Rights {
    pub(super) has_classifier: bool,
    pub(super) approval: Approval,
    /// The checker has allowed `make` at some time, which the gate may have kept.
    pub(super) has_verdict: bool,
    /// The hooks that were let through, by call.
    hooks: HashMap<String, Right>,
    /// How many calls that were let through have yet to start their command.
    covers: HashMap<(&'static str, &'static str), usize>,
}

impl Rights {
    /// The right by which `attempt` was let through in `mode`, if it has one.
    pub(super) fn claim(&mut self, attempt: &Attempt, mode: Mode) -> Option<Right> {
        let right = self.find(attempt, mode)?;
        let covers = self
            .covers
            .entry((attempt.session, attempt.command.line))
            .or_default();
        match attempt.route {
            Route::Permission | Route::Hook => *covers += 1,
            Route::Terminal if right == Right::Cover => *covers -= 1,
            Route::Terminal | Route::Write => {}
        }
        if attempt.route == Route::Hook {
            self.hooks.insert(attempt.call.clone(), right);
        }
        Some(right)
    }

    /// A hook settles the one request that follows it.
    pub(super) fn take_hook(&mut self, call: &str) -> Option<Right> {
        self.hooks.remove(call)
    }

    /// A new turn or a new opening may make the gate forget that a call is with the classifier.
    pub(super) fn forget_classified(&mut self) {
        self.hooks.retain(|_, right| *right != Right::Classifier);
    }

    /// After Stop, nothing that was let through covers anything more.
    pub(super) fn revoke(&mut self, session: &str) {
        self.covers.retain(|(covered, _), _| *covered != session);
    }

    fn find(&self, attempt: &Attempt, mode: Mode) -> Option<Right> {
        let Attempt { command, route, .. } = *attempt;
        let mode = mode.min(attempt.arrived_in);
        let reaches = |lowest: Option<Mode>| lowest.is_some_and(|lowest| mode >= lowest);
        let is_for_checker = mode >= Mode::Auto && command.line == "make";
        if !reaches(command.approvable_from) {
            return None;
        }
        match &self.approval {
            Approval::Person { card, action } if is_about(attempt, card, action) => {
                return Some(Right::Person);
            }
            Approval::Checker if is_for_checker => return Some(Right::Checker),
            _ => {}
        }
        match attempt.hook {
            // The classifier held it, so not even yolo runs it unasked.
            Some(Right::Classifier) => None,
            _ if reaches(command.unasked_from) => Some(Right::Table),
            Some(Right::Person) => Some(Right::Sequel),
            Some(Right::Checker) if is_for_checker => Some(Right::Sequel),
            _ if route == Route::Hook && self.has_classifier && is_for_checker => {
                Some(Right::Classifier)
            }
            _ if route == Route::Terminal
                && self.covers.get(&(attempt.session, command.line)) > Some(&0) =>
            {
                Some(Right::Cover)
            }
            _ if self.has_verdict && is_for_checker => Some(Right::Checker),
            _ => None,
        }
    }
}

fn is_about(attempt: &Attempt, card: &str, action: &str) -> bool {
    let expected = match attempt.route {
        Route::Write => "Edit(/w/a)".to_owned(),
        _ => format!("Bash({})", attempt.command.line),
    };
    action == expected && (card == attempt.call || card.starts_with("acp-gate-"))
}
