//! `codex app-server`, as the relay talks to it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::{ChildStdin, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::listener::{ListenersLine, Notable, OWN_ID};
use crate::flavor::{RELAY_VARIABLE, Relay};

const TO_ANSWER: Duration = Duration::from_secs(15);
const TO_CONFIRM: Duration = Duration::from_secs(2);

pub(super) struct Backend {
    input: ChildStdin,
    pub(super) line: ListenersLine,
    /// What came while the relay waited for an answer.
    backlog: VecDeque<Notable>,
    serial: u64,
}

/// The real Codex. `relay` names a program.
pub(super) fn command(relay: &Relay) -> Command {
    let mut command = Command::new(&relay.argv[0]);
    command
        .args(&relay.argv[1..])
        .env_remove(RELAY_VARIABLE)
        .env_remove(&relay.unset);
    command
}

impl Backend {
    pub(super) fn new(input: ChildStdin, line: ListenersLine) -> Self {
        Self {
            input,
            line,
            backlog: VecDeque::new(),
            serial: 0,
        }
    }

    pub(super) fn send(&mut self, line: &str) -> io::Result<()> {
        self.input.write_all(format!("{line}\n").as_bytes())
    }

    /// The result, or why there is none.
    pub(super) fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let answer = self.request(method, params, TO_ANSWER)?;
        answer.ok_or(format!("Codex did not answer `{method}`"))
    }

    /// Fails only if Codex refuses. What follows will find it done, even if the answer is late.
    pub(super) fn tell(&mut self, method: &str, params: Value) -> Result<(), String> {
        self.request(method, params, TO_CONFIRM).map(drop)
    }

    fn request(
        &mut self,
        method: &str,
        params: Value,
        patience: Duration,
    ) -> Result<Option<Value>, String> {
        let failure = |why: &dyn std::fmt::Display| format!("Codex failed `{method}`: {why}");
        self.serial += 1;
        let id = format!("{OWN_ID}{}", self.serial);
        let request = json!({"id": id, "method": method, "params": params});
        self.send(&request.to_string())
            .map_err(|error| failure(&error))?;
        let deadline = Instant::now() + patience;
        let left = || deadline.saturating_duration_since(Instant::now());
        while let Ok(news) = self.line.news.recv_timeout(left()) {
            match news {
                Notable::Answer(mut answer) if answer["id"] == id => {
                    return match answer["error"]["message"].as_str() {
                        Some(why) => Err(failure(&why)),
                        None => Ok(Some(answer["result"].take())),
                    };
                }
                other => self.backlog.push_back(other),
            }
        }
        Ok(None)
    }

    pub(super) fn news(&mut self) -> Option<Notable> {
        self.backlog
            .pop_front()
            .or_else(|| self.line.news.try_recv().ok())
    }
}
