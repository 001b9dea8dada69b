//! The passes that wait for their commands, and which of them a call of the shim may use.

use std::collections::HashSet;
use std::path::Path;

use crate::core::Pass;
use crate::flavor::ShellCall;
use crate::message::{CallId, SessionId};
use crate::policy::{Boundary, is_within};

/// Agents leave some calls without an end. A command whose pass was dropped runs read-only.
const MAX_WAITING: usize = 256;

#[derive(Default)]
pub(super) struct Passes {
    waiting: Vec<IssuedPass>,
    issued: u64,
    /// Every session that has had a pass.
    sessions: HashSet<String>,
}

struct IssuedPass {
    pass: Pass,
    serial: u64,
    /// A command in the background may start after its call has ended.
    has_call_ended: bool,
}

impl Passes {
    pub(super) fn admit(&mut self, pass: Pass) {
        self.waiting
            .retain(|it| !it.is_open_for(&pass.session, &pass.call));
        self.sessions.insert(pass.session.0.to_string());
        for line in &pass.separate_lines {
            self.add(Pass {
                line: line.clone(),
                ..pass.clone()
            });
        }
        if pass.separate_lines.is_empty() {
            self.add(pass);
        }
    }

    fn add(&mut self, pass: Pass) {
        if self.waiting.len() == MAX_WAITING {
            self.waiting.remove(0);
        }
        self.issued += 1;
        self.waiting.push(IssuedPass {
            pass,
            serial: self.issued,
            has_call_ended: false,
        });
    }

    /// Returns the serials of its passes that are still unused.
    pub(super) fn end_call(&mut self, session: &SessionId, call: &CallId) -> Vec<u64> {
        let unused = self
            .waiting
            .iter_mut()
            .filter(|it| it.is_open_for(session, call));
        let end = |waiting: &mut IssuedPass| {
            waiting.has_call_ended = true;
            waiting.serial
        };
        unused.map(end).collect()
    }

    pub(super) fn withdraw(&mut self, serial: u64) -> Option<Pass> {
        let at = self.waiting.iter().position(|it| it.serial == serial)?;
        Some(self.waiting.remove(at).pass)
    }

    pub(super) fn restrain(&mut self, session: &SessionId) {
        for waiting in self
            .waiting
            .iter_mut()
            .filter(|it| it.pass.session == *session)
        {
            waiting.pass.boundary = Boundary::ReadOnly;
        }
    }

    /// Uses a pass up. Where several could be its own it gets the strictest, and so do the others:
    /// the command that owns that one must not come away with a wider one.
    pub(super) fn take(&mut self, call: &ShellCall, folder: &Path) -> Option<Pass> {
        let candidates = self.candidates(call, folder);
        let at = *candidates
            .iter()
            .min_by_key(|at| self.waiting[**at].pass.boundary)?;
        let strictest = self.waiting[at].pass.boundary;
        for other in candidates {
            self.waiting[other].pass.boundary = strictest;
        }
        Some(self.waiting.remove(at).pass)
    }

    fn candidates(&self, call: &ShellCall, folder: &Path) -> Vec<usize> {
        let narrowed = |among: Vec<usize>, fits: &dyn Fn(&IssuedPass) -> bool| {
            let fitting: Vec<usize> = among
                .iter()
                .copied()
                .filter(|at| fits(&self.waiting[*at]))
                .collect();
            if fitting.is_empty() {
                Err(among)
            } else {
                Ok(fitting)
            }
        };
        let either = |(Ok(found) | Err(found)): Result<Vec<usize>, Vec<usize>>| found;
        let all: Vec<usize> = (0..self.waiting.len()).collect();
        let is_of_session = |it: &IssuedPass| {
            let ids = [&*it.pass.session.0, &*it.pass.asked_in.0];
            call.session.as_deref().is_some_and(|id| ids.contains(&id))
        };
        let is_in_folder = |it: &IssuedPass| is_within(folder, &it.pass.fence.roots);
        let of_session = narrowed(all, &is_of_session);
        let is_strange = of_session.is_err() && call.session.is_some();
        if is_strange
            && call
                .session
                .as_ref()
                .is_some_and(|id| self.sessions.contains(id))
        {
            return Vec::new();
        }
        let near = of_session.unwrap_or_else(|all| either(narrowed(all, &is_in_folder)));
        if let Some(id) = &call.call {
            return narrowed(near, &|it| *it.pass.call.0 == **id).unwrap_or_default();
        }
        // Agents reword some commands after they are allowed. An editor may drop the variable that
        // marks one, so a call that looks like the agent's own is tried too, by its exact line.
        narrowed(near, &|it| it.pass.line.trim() == call.line.trim())
            .or_else(|near| {
                narrowed(near, &|it| {
                    !it.has_call_ended && !is_strange && !call.is_own
                })
            })
            .unwrap_or_default()
    }
}

impl IssuedPass {
    fn is_open_for(&self, session: &SessionId, call: &CallId) -> bool {
        !self.has_call_ended && self.pass.session == *session && self.pass.call == *call
    }
}
