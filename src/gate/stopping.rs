//! Stop, withdrawn requests, deadlines, and a side that has gone.

use serde_json::{Value, json};

use super::ledger::Purpose;
use super::prompt::Message;
use super::refusing::CANCELLED;
use super::session::Phase;
use super::{Effect, Gate, Ticket};
use crate::wire::{Fault, Frame, Id, Side};

impl Gate {
    /// The editor's `session/cancel`.
    pub(super) fn on_cancel(&mut self, params: &Value) {
        self.effects.push(Effect::Forward);
        let id = params["sessionId"].as_str().unwrap_or_default();
        let of_child = self
            .held
            .iter()
            .filter(|(_, held)| held.request.session == id && held.root != id);
        for ticket in of_child.map(|(ticket, _)| *ticket).collect::<Vec<_>>() {
            self.withdraw(ticket, CANCELLED);
        }
        self.wind_up(id, CANCELLED);
    }

    /// Cancels the turn, and only then answers what is held: an answer could start the calls allowed before it.
    pub(super) fn stop(&mut self, id: &str) {
        self.stop_because(id, CANCELLED);
    }

    fn stop_because(&mut self, id: &str, why: &str) {
        self.notify(Side::Agent, "session/cancel", &json!({"sessionId": id}));
        let children = self
            .held
            .values()
            .filter(|held| held.root == id && held.request.session != id);
        for child in children
            .map(|held| held.request.session.clone())
            .collect::<indexmap::IndexSet<_>>()
        {
            self.notify(Side::Agent, "session/cancel", &json!({"sessionId": child}));
        }
        self.wind_up(id, why);
    }

    pub(super) fn stop_if_busy(&mut self, id: &str) {
        let has_parked = self
            .sessions
            .get(id)
            .is_some_and(|session| !session.parked.is_empty());
        if has_parked || !self.held_in(id).is_empty() {
            self.stop(id)
        } else {
            self.wind_up(id, CANCELLED)
        }
    }

    /// Every session, prompting or not: a background command that ends can wake an agent.
    pub(super) fn stop_all(&mut self) {
        for (id, phase) in self
            .sessions
            .iter()
            .map(|(id, session)| (id.clone(), session.phase))
            .collect::<Vec<_>>()
        {
            if phase == Phase::Stray {
                self.stop_if_busy(&id)
            } else {
                self.stop(&id)
            }
        }
    }

    fn wind_up(&mut self, id: &str, why: &str) {
        let Some(session) = self.sessions.get_mut(id) else {
            return;
        };
        // A session that nobody prompts would never be let go again.
        session.stopped = session.phase != Phase::Stray;
        session.calls.void_unseen();
        session.calls.revoke();
        for ticket in self.held_in(id) {
            self.withdraw(ticket, why);
        }
        for parked in self.take_parked(id) {
            match parked.message {
                Message::Prompt => {
                    self.on_turn_ended(id);
                    self.reply(
                        Side::Editor,
                        &parked.id,
                        &json!({"stopReason": "cancelled"}),
                    );
                }
                Message::Interjection => self.fail(Side::Editor, &parked.id, Fault::Cancelled, why),
            }
        }
    }

    pub(super) fn on_cancel_request(&mut self, from: Side, frame: &Frame<'_>, mut params: Value) {
        let Some(id) = Id::parse(&params["requestId"].to_string()) else {
            return;
        };
        if let Some((ticket, _)) = self
            .held
            .iter()
            .find(|(_, held)| from == Side::Agent && held.id == id)
        {
            return self.on_withdrawn(*ticket);
        }
        if from == Side::Editor
            && let Some(session) = self.parked_in(&id)
        {
            return self.stop(&session);
        }
        let Some(known_as) = self.known_as(from.other(), &id) else {
            // An id like the gate's own would withdraw one of the gate's requests.
            return self
                .effects
                .extend((!id.looks_own()).then_some(Effect::Forward));
        };
        if known_as != id {
            params["requestId"] = known_as.to_value();
        }
        self.pass(from.other(), frame.with(&params));
        if let Some(Purpose::Prompt(session)) = self
            .ledgers
            .of(from.other())
            .get(&known_as)
            .map(|open| &open.purpose)
        {
            let session = session.clone();
            self.stop_if_busy(&session);
        }
    }

    pub(super) fn on_deadline(&mut self, ticket: Ticket) {
        let Some(held) = self.held.get(&ticket) else {
            return;
        };
        let why = "the agent was about to run it anyway. Nobody answered in time, so the turn was cancelled";
        self.stop_because(&held.root.clone(), why);
    }

    /// A hook call may be waiting unread, and about to give up.
    pub(super) fn on_stalled(&mut self) {
        if !self.profile.decided_methods.is_empty() {
            self.announce("The editor read nothing for minutes, so the turn was cancelled.");
            self.stop_all();
        }
    }

    pub(super) fn on_gone(&mut self, side: Side, cause: &str) {
        self.gone = Some((side, cause.to_owned()));
        match side {
            Side::Editor => self.stop_all(),
            Side::Agent => {
                for ticket in self.held.keys().copied().collect::<Vec<_>>() {
                    if let Some(held) = self.take(ticket) {
                        self.show_refusal(&held, "Withdrew", "the agent has gone");
                    }
                }
                for session in self.sessions.keys().cloned().collect::<Vec<_>>() {
                    for parked in self.take_parked(&session) {
                        self.fail(Side::Editor, &parked.id, Fault::Broken, cause);
                    }
                }
            }
        }
        self.fail_all_open_at(side, cause);
    }
}
