//! The tool calls of one session, and what became of each at the gate.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::decision::Permit;
use crate::message::{ById, CallId, CallPatch, Channel, Likeness, MAX_OPEN, Request, ToolCall};
use crate::policy::Action;

/// Agents leave some calls without an end. The oldest are dropped, which can cost a prompt but
/// approves nothing.
const MAX_CALLS: usize = 2 * MAX_OPEN;
const MAX_REMEMBERED: usize = 256;

#[derive(Default)]
pub(super) struct Calls {
    open: ById<CallId, TrackedCall>,
    /// So that a second word of an ended call is not taken for a new one.
    ended: VecDeque<CallId>,
    /// Those of this turn that ended along with their batch. Their requests may still be under way.
    ended_void: VecDeque<CallId>,
    /// The editor calls of this turn that were judged and allowed by themselves.
    carried: VecDeque<Action>,
    /// The files edited in this turn. Agents read them again afterwards, to show the change.
    edited: VecDeque<PathBuf>,
}

#[derive(Default)]
pub(super) struct TrackedCall {
    pub(super) tool: ToolCall,
    pub(super) standing: Standing,
    /// The editor has written or run a part of it.
    pub(super) is_carried_out: bool,
    /// Only a hook has spoken of it, so its id is the gate's own.
    loose: Option<Likeness>,
    is_announced: bool,
    is_of_earlier_turn: bool,
}

#[derive(Default)]
pub(super) enum Standing {
    /// It has not reached the gate.
    #[default]
    Unseen,
    Pending,
    Allowed(PermitInUse),
    Refused,
    /// Its turn or its batch ended before it was decided.
    Void,
}

/// A permit in use.
pub(super) struct PermitInUse {
    pub(super) permit: Permit,
    /// The agent's next request about this call is the same question again.
    pub(super) is_asked_again: bool,
    /// What it has used of its one write of each path, or of its one command.
    pub(super) spent: Vec<Action>,
    /// The id under which the sandbox knows the call.
    pub(super) pass: CallId,
}

impl PermitInUse {
    pub(super) fn action(&self) -> &Action {
        self.permit.analysis.action()
    }
}

impl TrackedCall {
    pub(super) fn in_use(&self) -> Option<&PermitInUse> {
        match &self.standing {
            Standing::Allowed(used) => Some(used),
            _ => None,
        }
    }

    pub(super) fn has_started(&self) -> bool {
        self.tool.is_in_progress || self.is_carried_out
    }

    /// Models choose the ids, and some use one again. So a second announcement is of another call,
    /// which inherits no arguments.
    pub(super) fn announce(&mut self, patch: &CallPatch) {
        if !std::mem::replace(&mut self.is_announced, true) {
            return;
        }
        let keeps_standing = match self.standing {
            Standing::Pending => true,
            Standing::Allowed(_) => self.tool.is_restated_by(patch),
            Standing::Unseen | Standing::Refused | Standing::Void => false,
        };
        if !keeps_standing {
            self.standing = Standing::Unseen;
            self.is_carried_out = false;
        }
        self.forget_description();
    }

    /// A request that says something new of a call that is over is about another call, too.
    pub(super) fn describe(&mut self, request: &Request) {
        let is_hook = request.channel == Channel::Hook;
        let is_over = match &self.standing {
            Standing::Unseen => self.is_of_earlier_turn,
            Standing::Allowed(used) => is_hook || !used.is_asked_again,
            Standing::Pending => false,
            Standing::Refused | Standing::Void => true,
        };
        if is_over && !self.tool.is_restated_by(&request.patch) {
            self.forget_description();
        }
        if is_hook && !request.patch.is_input_cut {
            self.tool.input.take();
        }
        self.tool.merge(&request.patch);
    }

    fn forget_description(&mut self) {
        self.is_of_earlier_turn = false;
        self.tool = ToolCall {
            // Not knowing this would raise its mode.
            is_delegated: self.tool.is_delegated,
            ..ToolCall::new(self.tool.id.clone())
        };
    }
}

impl Calls {
    pub(super) fn entry(&mut self, id: &CallId) -> &mut TrackedCall {
        if self.open.len() >= MAX_CALLS && !self.open.contains_key(id) {
            let is_idle = |call: &TrackedCall| !matches!(call.standing, Standing::Pending);
            let oldest = self.open.values().position(is_idle);
            self.open.shift_remove_index(oldest.unwrap_or(0));
        }
        let new = || TrackedCall {
            tool: ToolCall::new(id.clone()),
            ..TrackedCall::default()
        };
        self.open.entry(id.clone()).or_insert_with(new)
    }

    /// The call that a hook means. One that was not announced gets the id `own`, and is taken for a
    /// subagent's.
    pub(super) fn meant_by(&mut self, hook: &Request, own: CallId) -> CallId {
        let likeness = Likeness::of(hook);
        let is_awaited = |call: &&TrackedCall| {
            matches!(call.standing, Standing::Unseen) && !call.is_of_earlier_turn
        };
        if let Some(call) = self
            .open
            .values()
            .filter(is_awaited)
            .find(|call| likeness.fits(&call.tool))
        {
            return call.tool.id.clone();
        }
        let call = self.entry(&own);
        call.tool.is_delegated = true;
        call.loose = Some(likeness);
        own
    }

    /// If a hook has brought this call before the agent spoke of it, takes over what was decided.
    pub(super) fn claim(&mut self, id: &CallId) {
        let Some(call) = self
            .open
            .get(id)
            .filter(|call| matches!(call.standing, Standing::Unseen))
        else {
            return;
        };
        let is_it = |other: &TrackedCall| {
            !matches!(other.standing, Standing::Pending)
                && other
                    .loose
                    .as_ref()
                    .is_some_and(|likeness| likeness.fits(&call.tool))
        };
        let at = self.open.values().rposition(is_it);
        if let Some((_, hooked)) = at.and_then(|at| self.open.shift_remove_index(at)) {
            let call = self.entry(id);
            call.standing = hooked.standing;
            call.tool.tool = hooked.tool.tool;
            call.tool.input = hooked.tool.input;
            call.tool.is_delegated = true;
        }
    }

    /// The open calls that were allowed.
    pub(super) fn allowed(&self) -> impl Iterator<Item = (&TrackedCall, &PermitInUse)> {
        self.open
            .values()
            .filter_map(|call| Some((call, call.in_use()?)))
    }

    pub(super) fn has_ended(&self, id: &CallId) -> bool {
        !self.open.contains_key(id) && self.ended.contains(id)
    }

    pub(super) fn end(&mut self, id: &CallId) -> Option<TrackedCall> {
        remember(&mut self.ended, id.clone());
        let call = self.open.shift_remove(id)?;
        if matches!(call.standing, Standing::Void) {
            remember(&mut self.ended_void, id.clone());
        }
        Some(call)
    }

    /// Whether this is the late request of a call that ended with its batch. True only once.
    pub(super) fn take_late_request(&mut self, id: &CallId) -> bool {
        let at = self.ended_void.iter().position(|ended| ended == id);
        at.and_then(|at| self.ended_void.remove(at)).is_some() && self.has_ended(id)
    }

    /// Nothing that was announced so far may still run.
    pub(super) fn void_unseen(&mut self) {
        for call in self.open.values_mut() {
            if matches!(call.standing, Standing::Unseen) {
                call.standing = Standing::Void;
            }
        }
    }

    /// What was allowed covers nothing more.
    pub(super) fn revoke(&mut self) {
        self.end_allowed(|_| true);
    }

    pub(super) fn begin_turn(&mut self) {
        // A subagent can outlast a turn. Any other call that never started will not start now, and
        // nothing ends one that was never announced.
        self.end_allowed(|call| {
            (!call.tool.is_delegated || call.loose.is_some()) && !call.has_started()
        });
        for call in self.open.values_mut() {
            call.is_of_earlier_turn = true;
        }
        self.ended_void.clear();
        self.carried.clear();
        self.edited.clear();
    }

    pub(super) fn note_carried_out(&mut self, action: Action) {
        remember(&mut self.carried, action);
    }

    pub(super) fn carried_out(&self) -> impl Iterator<Item = &Action> {
        self.carried.iter()
    }

    pub(super) fn note_edited(&mut self, real_path: PathBuf) {
        remember(&mut self.edited, real_path);
    }

    pub(super) fn was_edited(&self, real_path: &Path) -> bool {
        self.edited.iter().any(|edited| edited == real_path)
    }

    fn end_allowed(&mut self, is_over: impl Fn(&TrackedCall) -> bool) {
        let over = self
            .open
            .extract_if(.., |_, call| call.in_use().is_some() && is_over(call));
        for (id, _) in over {
            remember(&mut self.ended, id);
        }
    }
}

fn remember<T>(recent: &mut VecDeque<T>, item: T) {
    recent.truncate(MAX_REMEMBERED - 1);
    recent.push_front(item);
}
