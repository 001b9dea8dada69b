//! The gate's end of an agent's hook.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc;

use crate::callback::{Caller, Connection, Switchboard};
use crate::gate::{HookId, HookMessage};

/// An answer fits in the socket's buffer. This is for a caller that makes one which does not.
const TO_TAKE_ANSWER: Duration = Duration::from_millis(100);

pub(crate) struct Hooks {
    messages: mpsc::UnboundedReceiver<(HookMessage, Option<Connection>)>,
    waiting: HashMap<HookId, Connection>,
}

impl Hooks {
    pub(crate) fn open(switchboard: &Switchboard) -> Self {
        let (sender, messages) = mpsc::unbounded_channel();
        let calls = AtomicU64::new(1);
        switchboard.serve(Caller::Hook, move |mut line| {
            let says = line.receive()?;
            let id = HookId(calls.fetch_add(1, Ordering::Relaxed));
            line.limit_sending(TO_TAKE_ANSWER)?;
            let _ = sender.send((HookMessage::Call { id, says }, Some(line.share()?)));
            // It says no more, so this returns when it has gone.
            let _ = line.receive::<Value>();
            let _ = sender.send((HookMessage::Gone(id), None));
            Ok(())
        });
        Self {
            messages,
            waiting: HashMap::new(),
        }
    }

    /// Safe to cancel. A hook that goes after it has got its answer is no news.
    pub(super) async fn next(&mut self) -> Option<HookMessage> {
        loop {
            match self.messages.recv().await? {
                (HookMessage::Gone(id), _) if self.waiting.remove(&id).is_none() => {}
                (message, line) => {
                    self.waiting.extend(line.map(|line| (message.id(), line)));
                    return Some(message);
                }
            }
        }
    }

    pub(super) fn answer(&mut self, id: HookId, answer: &Value) {
        // A hook that gets no answer denies.
        if let Some(Err(error)) = self.waiting.remove(&id).map(|mut line| line.send(answer)) {
            tracing::debug!("a hook was not answered: {error}");
        }
    }
}
