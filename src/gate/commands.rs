//! Zed refuses a slash command that is not listed, and drops a list that comes before it has taken
//! in the session, even one right behind the session itself. So the gate sends the list again.

use std::time::Duration;

use serde_json::Value;

use crate::acp;
use crate::flavor::Flavor;
use crate::message::SessionId;

pub(super) const TO_TAKE_IN_SESSION: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct CommandLists {
    /// The params of the latest list for a session that is owed none, such as one not yet open.
    early: Option<Value>,
    owed: Vec<OwedList>,
    timers: u64,
}

struct OwedList {
    timer: u64,
    session: SessionId,
    /// The params of the agent's latest list.
    listed: Option<Value>,
}

impl CommandLists {
    pub(super) fn on_listed(&mut self, session: &SessionId, params: &Value) {
        match self.owed.iter_mut().rfind(|owed| owed.session == *session) {
            Some(owed) => owed.listed = Some(params.clone()),
            None => self.early = Some(params.clone()),
        }
    }

    /// Returns the number of a timer.
    pub(super) fn on_opened(&mut self, session: SessionId) -> u64 {
        self.timers += 1;
        self.owed.retain(|owed| owed.session != session);
        let listed = self
            .early
            .take_if(|params| acp::session_in(params) == session);
        self.owed.push(OwedList {
            timer: self.timers,
            session,
            listed,
        });
        self.timers
    }

    /// The frame with the list, if that is still owed.
    pub(super) fn on_timer(&mut self, timer: u64, flavor: &Flavor) -> Option<String> {
        let owed = self
            .owed
            .extract_if(.., |owed| owed.timer == timer)
            .next()?;
        Some(acp::update::commands(&owed.session, owed.listed, flavor))
    }
}
