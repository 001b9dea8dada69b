//! The gate's timers, and for how long the agent's output has been backed up.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use crate::gate::Timer;

/// Well short of the time after which an agent's hook gives up.
const STALL_PATIENCE: Duration = Duration::from_secs(300);

/// An agent that writes nothing for so long, though there is room, has nothing waiting.
const CAUGHT_UP_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Timers {
    due: BTreeSet<(Instant, Timer)>,
    /// Since when the agent's output has been backed up. What is read now may be that old.
    backed_up: Option<Instant>,
    /// When that is over, if there is room until then.
    caught_up_at: Option<Instant>,
}

impl Timers {
    pub(super) fn set(&mut self, timer: Timer, after: Duration) {
        let start = match (timer, self.backed_up) {
            (Timer::Deadline(_), Some(since)) => since,
            _ => Instant::now(),
        };
        self.due.insert((start + after, timer));
    }

    /// Whether the editor has taken enough for the agent to be read.
    pub(super) fn note_room(&mut self, has_room: bool) {
        match (has_room, self.backed_up) {
            (true, None) => {}
            (true, Some(_)) => {
                _ = self
                    .caught_up_at
                    .get_or_insert(Instant::now() + CAUGHT_UP_AFTER)
            }
            (false, Some(_)) => self.caught_up_at = None,
            (false, None) => {
                let since = *self.backed_up.insert(Instant::now());
                self.due.insert((since + STALL_PATIENCE, Timer::Stalled));
            }
        }
    }

    pub(super) fn note_caught_up(&mut self) {
        self.caught_up_at = None;
        if let Some(since) = self.backed_up.take() {
            self.due.remove(&(since + STALL_PATIENCE, Timer::Stalled));
        }
    }

    pub(super) fn next(&self) -> Option<Instant> {
        let first = self.due.first().map(|(at, _)| *at);
        first.into_iter().chain(self.caught_up_at).min()
    }

    pub(super) fn take_due(&mut self) -> Option<Timer> {
        let now = Instant::now();
        if self.caught_up_at.is_some_and(|at| at <= now) {
            self.note_caught_up();
        }
        self.due.first().filter(|(at, _)| *at <= now)?;
        self.due.pop_first().map(|(_, timer)| timer)
    }
}
