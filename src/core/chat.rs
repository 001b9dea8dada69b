//! The gate's own lines in a session's chat.

use super::context::Context;
use super::output::Output;
use crate::message::SessionId;

const MAX_DEFERRED: usize = 16;

/// How many refusals in a row get a line each.
const MAX_REFUSAL_LINES: usize = 3;

pub(super) struct Chat {
    session: SessionId,
    /// An editor need not show text that comes between turns, so it waits for the next.
    deferred: Vec<String>,
    /// Of the refusals in a row, those that were said, and how many were not.
    refusals: Vec<String>,
    unsaid_refusals: usize,
}

impl Chat {
    pub(super) fn new(session: SessionId) -> Self {
        Self {
            session,
            deferred: Vec::new(),
            refusals: Vec::new(),
            unsaid_refusals: 0,
        }
    }

    pub(super) fn say(&self, notice: String, cx: &mut Context) {
        cx.emit(Output::Say(self.session.clone(), notice));
    }

    pub(super) fn defer(&mut self, notice: String) {
        if self.deferred.len() < MAX_DEFERRED && !self.deferred.contains(&notice) {
            self.deferred.push(notice);
        }
    }

    /// Says all that has waited for a turn.
    pub(super) fn catch_up(&mut self, cx: &mut Context) {
        let mut notices = std::mem::take(&mut cx.announcements);
        notices.append(&mut self.deferred);
        for notice in notices {
            self.say(notice, cx);
        }
    }

    /// Refusals in a row must not flood the chat, so the later ones are only counted.
    pub(super) fn say_refusal(&mut self, line: String, cx: &mut Context) {
        if self.refusals.len() == MAX_REFUSAL_LINES || self.refusals.contains(&line) {
            self.unsaid_refusals += 1;
        } else {
            self.refusals.push(line.clone());
            self.say(line, cx);
        }
    }

    /// Something else happens in the session, so a run of refusals is over.
    pub(super) fn end_refusals(&mut self, cx: &mut Context) {
        self.refusals.clear();
        let calls = match std::mem::take(&mut self.unsaid_refusals) {
            0 => return,
            1 => "1 more call was".to_owned(),
            count => format!("{count} more calls were"),
        };
        self.say(
            format!("{calls} denied or withdrawn; `acp-gate log` lists every one."),
            cx,
        );
    }
}
