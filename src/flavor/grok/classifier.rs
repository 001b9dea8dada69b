//! Keeps Grok's classifier on in just the sessions that want it.
//!
//! It is turned on for one session by resuming that session, but off only for all at once, by a notification
//! that can overtake a resume.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::flavor::{Level, Order};

#[derive(Default)]
pub(super) struct Classifier {
    sessions: HashMap<String, Session>,
    /// Grok has shown once that it can turn its classifier on. A setting can keep it from that, in silence.
    works: bool,
}

struct Session {
    /// A resume that does not repeat `mcpServers` drops them.
    resume: Value,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Off,
    Raising,
    On,
    /// May be above asking, or not.
    Unsure,
    Bypassing,
}

impl Classifier {
    pub(super) fn opened(&mut self, id: &str, params: &Value) {
        let mut resume = json!({"sessionId": id});
        for key in ["cwd", "mcpServers", "additionalDirectories", "_meta"]
            .into_iter()
            .filter(|key| !params[key].is_null())
        {
            resume[key] = params[key].clone();
        }
        resume["_meta"]["autoMode"] = true.into();
        // Opening a live session again turns nothing off.
        let state = self
            .sessions
            .get(id)
            .map_or(State::Off, |session| session.state);
        self.sessions
            .insert(id.to_owned(), Session { resume, state });
    }

    pub(super) fn closed(&mut self, id: &str) {
        self.sessions.remove(id);
    }

    pub(super) fn steer(&mut self, id: &str, on: bool) -> Option<Order> {
        let session = self.sessions.get_mut(id)?;
        match (session.state, on) {
            (State::On, true) | (State::Off, false) | (State::Raising, _) => None,
            (State::Off | State::Unsure, true) => {
                session.state = State::Raising;
                Some(Order::Request("session/resume", session.resume.clone()))
            }
            (State::On | State::Unsure | State::Bypassing, _) => {
                session.state = State::Off;
                for other in self.sessions.values_mut() {
                    other.state = match other.state {
                        State::On | State::Bypassing => State::Off,
                        State::Raising => State::Unsure,
                        state => state,
                    };
                }
                let params =
                    json!({"yolo_mode": false, "auto_mode": false, "permission_mode": "ask"});
                Some(Order::Notify("_x.ai/yolo_mode_changed", params))
            }
        }
    }

    pub(super) fn raised(&mut self, id: &str) {
        if let Some(session) = self
            .sessions
            .get_mut(id)
            .filter(|s| s.state == State::Raising)
        {
            session.state = State::On;
        }
    }

    pub(super) fn observe(&mut self, id: &str, reported: &str) -> Level {
        let Some(session) = self.sessions.get_mut(id) else {
            return Level::Asking;
        };
        self.works |= reported == "auto";
        match (reported, session.state) {
            ("bypassPermissions", _) => {
                session.state = State::Bypassing;
                Level::Bypassing
            }
            ("auto", state) => {
                session.state = if state == State::Off {
                    State::Unsure
                } else {
                    state
                };
                Level::Classifying
            }
            // The report is stale: the gate holds its answer until the resume is done.
            ("default", State::Raising | State::Unsure) if self.works => Level::Classifying,
            _ => Level::Asking,
        }
    }
}
