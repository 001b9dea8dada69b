//! The tool calls of one session, and what became of each at the gate.

use std::collections::VecDeque;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::Decider;
use crate::flavor::ToolCall;
use crate::policy::Action;

/// Agents leave some calls without an end. The oldest are dropped, which can cost a prompt but approves nothing.
const MAX_OPEN: usize = 512;
const MAX_REMEMBERED: usize = 256;

#[derive(Default)]
pub(super) struct Calls {
    open: IndexMap<String, Call>,
    /// So that a second word of an ended call is not taken for a new one.
    ended: VecDeque<String>,
    /// The `fs/*` and `terminal/*` calls of this turn that were let through by themselves.
    pub(super) carried: VecDeque<Action>,
    /// The files edited in this turn. Agents read them again afterwards, to show the change.
    pub(super) edited: VecDeque<PathBuf>,
}

#[derive(Default)]
pub(super) struct Call {
    pub(super) tool: ToolCall,
    pub(super) standing: Standing,
    pub(super) is_delegated: bool,
    pub(super) is_carried_out: bool,
}

#[derive(Default)]
pub(super) enum Standing {
    /// It has not reached the gate.
    #[default]
    Unseen,
    Waiting,
    Passed(Pass),
    Refused,
    /// Its turn was stopped before it reached the gate.
    Void,
}

pub(super) struct Pass {
    pub(super) action: Action,
    pub(super) by: Decider,
    /// The agent's next request about this call is the same question again.
    pub(super) awaits_sequel: bool,
    /// What it has used of its one write of each path, or of its one command.
    pub(super) spent: Vec<Action>,
}

impl Standing {
    pub(super) fn passed(&self) -> Option<&Pass> {
        match self {
            Self::Passed(pass) => Some(pass),
            _ => None,
        }
    }
}

impl Call {
    pub(super) fn has_started(&self) -> bool {
        self.tool.in_progress || self.is_carried_out
    }
}

impl Calls {
    pub(super) fn entry(&mut self, id: &str) -> &mut Call {
        if !self.open.contains_key(id) && self.open.len() >= MAX_OPEN {
            let oldest = self
                .open
                .values()
                .position(|call| !matches!(call.standing, Standing::Waiting));
            self.open.shift_remove_index(oldest.unwrap_or(0));
        }
        self.open.entry(id.to_owned()).or_insert_with(|| Call {
            tool: ToolCall {
                id: id.to_owned(),
                ..ToolCall::default()
            },
            ..Call::default()
        })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Call> {
        self.open.values()
    }

    pub(super) fn has_ended(&self, id: &str) -> bool {
        !self.open.contains_key(id) && self.ended.iter().any(|ended| ended == id)
    }

    pub(super) fn end(&mut self, id: &str) -> Option<Call> {
        remember(&mut self.ended, id.to_owned());
        self.open.shift_remove(id)
    }

    /// After a stop, or a rejection that takes its batch along: nothing announced so far may still run.
    pub(super) fn void_unseen(&mut self) {
        let unseen = self
            .open
            .values_mut()
            .filter(|call| matches!(call.standing, Standing::Unseen));
        unseen.for_each(|call| call.standing = Standing::Void);
    }

    /// After a stop, what was let through covers nothing more.
    pub(super) fn revoke(&mut self) {
        self.end_passed(|_| true);
    }

    fn end_passed(&mut self, is_over: impl Fn(&Call) -> bool) {
        let passed = self
            .open
            .iter()
            .filter(|(_, call)| call.standing.passed().is_some() && is_over(call));
        for id in passed.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.end(&id);
        }
    }

    pub(super) fn begin_turn(&mut self) {
        // A subagent can outlast a turn. Any other call that never started will not start now.
        self.end_passed(|call| !call.is_delegated && !call.has_started());
        self.carried.clear();
        self.edited.clear();
    }
}

pub(super) fn remember<T>(recent: &mut VecDeque<T>, item: T) {
    recent.truncate(MAX_REMEMBERED - 1);
    recent.push_front(item);
}
