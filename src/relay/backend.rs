//! `codex app-server`, as the relay talks to it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::process::{ChildStdin, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::listener::{ListenersLine, Notable, OWN_ID};
use crate::flavor::{RELAY_VARIABLE, Relay};
use crate::platform::find_program;

const TO_ANSWER: Duration = Duration::from_secs(15);
const TO_CONFIRM: Duration = Duration::from_secs(2);

pub(super) struct Backend {
    input: ChildStdin,
    pub(super) line: ListenersLine,
    /// What came while the relay waited for an answer.
    backlog: VecDeque<Notable>,
    serial: u64,
    to_answer: Duration,
    to_confirm: Duration,
}

/// The real Codex. `relay` names a program.
pub(super) fn command(relay: &Relay) -> Command {
    let mut command = Command::new(find_program(&relay.argv[0]));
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
            to_answer: TO_ANSWER,
            to_confirm: TO_CONFIRM,
        }
    }

    pub(super) fn send(&mut self, line: &str) -> io::Result<()> {
        self.input.write_all(format!("{line}\n").as_bytes())
    }

    /// The result, or why there is none.
    pub(super) fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let answer = self.request(method, params, self.to_answer)?;
        answer.ok_or(format!("Codex did not answer `{method}`"))
    }

    /// Fails only if Codex refuses. What follows will find it done, even if the answer is late.
    pub(super) fn tell(&mut self, method: &str, params: Value) -> Result<(), String> {
        self.request(method, params, self.to_confirm).map(drop)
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

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::process::Stdio;

    use super::*;
    use crate::relay::listener::Listener;

    #[test]
    fn a_silent_codex_fails_a_question_and_lets_an_order_pass() {
        let mut codex = Command::new("sleep")
            .arg("10")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let (listener, line) = Listener::new();
        // Its going would end any wait.
        let gone = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_secs(10));
            drop(listener);
        });
        let mut backend = Backend {
            to_answer: Duration::from_millis(1),
            to_confirm: Duration::from_millis(1),
            ..Backend::new(codex.stdin.take().unwrap(), line)
        };
        assert_eq!(
            backend.ask("read", Value::Null),
            Err("Codex did not answer `read`".into())
        );
        assert_eq!(backend.tell("write", Value::Null), Ok(()));
        assert!(!gone.is_finished());
        codex.kill().unwrap();
        codex.wait().unwrap();
    }
}
