//! Zed refuses a slash command that is not listed, and drops a list that comes before it has taken
//! in the session. So where the agent lists its commands too early or never, the gate does it.

use std::time::Duration;

use serde_json::Value;

use crate::acp;
use crate::flavor::Flavor;
use crate::message::SessionId;

pub(super) const TO_TAKE_IN_SESSION: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct CommandLists {
    /// The params of the latest list that came before its session was open.
    early: Option<Value>,
    /// The sessions that have had no list since they opened, each with the number of its timer.
    owed: Vec<(u64, SessionId)>,
    timers: u64,
}

impl CommandLists {
    pub(super) fn on_listed(&mut self, session: &SessionId, params: &Value, is_open: bool) {
        self.owed.retain(|(_, owed)| owed != session);
        if !is_open {
            self.early = Some(params.clone());
        }
    }

    /// Returns the number of a timer.
    pub(super) fn on_opened(&mut self, session: SessionId) -> u64 {
        self.timers += 1;
        self.owed.push((self.timers, session));
        self.timers
    }

    /// The frame with the list, if that is still owed.
    pub(super) fn on_timer(&mut self, timer: u64, flavor: &Flavor) -> Option<String> {
        let (_, session) = self.owed.extract_if(.., |(own, _)| *own == timer).next()?;
        let early = self
            .early
            .take_if(|params| acp::session_in(params) == session);
        Some(acp::update::commands(&session, early, flavor))
    }
}
