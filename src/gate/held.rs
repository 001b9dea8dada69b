//! A request that the gate holds, and the ways in which it ends.

use serde_json::{Value, json};

use super::asking::{Offer, text_content};
use super::calls::{Call, Pass, Standing, remember};
use super::ledger::Purpose;
use super::{Decider, Decision, Effect, Gate, Ticket};
use crate::flavor::{Answer, Form, Request};
use crate::policy::{Action, Mode, Ruling, Verdict};
use crate::wire::{Fault, Id, Side};

pub(super) struct Held {
    /// The agent's id for it.
    pub(super) id: Id,
    pub(super) root: String,
    pub(super) call: String,
    pub(super) request: Request,
    /// An `fs/*` or `terminal/*` frame, to pass on if it is allowed.
    pub(super) frame: Option<String>,
    pub(super) is_delegated: bool,
    /// A switch upwards never approves what was already waiting.
    pub(super) arrived_in: Mode,
    /// The agent's own classifier will review it, if it is handed over.
    pub(super) is_classifying: bool,
    /// The decision on the request before this one, about the same call.
    pub(super) prelude: Option<Pass>,
    pub(super) action: Action,
    pub(super) row: u8,
    pub(super) stage: Stage,
}

pub(super) enum Stage {
    /// Not judged yet: the agent is being steered, or has not said all of the call.
    Parked {
        wait: Wait,
    },
    Checking,
    Asking {
        id: Id,
        offers: Vec<Offer>,
        answers: Vec<String>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    NotBegun,
    Running,
    Over,
}

impl Gate {
    pub(super) fn held_in(&self, root: &str) -> Vec<Ticket> {
        self.held.iter().filter(|(_, held)| held.root == root).map(|(ticket, _)| *ticket).collect()
    }

    pub(super) fn call_of(&mut self, root: &str, call: &str) -> &mut Call {
        self.sessions.entry(root.to_owned()).or_default().calls.entry(call)
    }

    pub(super) fn decision(&self, held: &Held, verdict: Verdict, reason: &str, by: Decider) -> Decision {
        Decision {
            session: held.root.clone(),
            call: held.call.clone(),
            mode: self.mode_in(&held.root, held.is_delegated),
            action: held.action.to_string(),
            verdict,
            row: held.row,
            reason: reason.to_owned(),
            by,
        }
    }

    pub(super) fn log(&mut self, ticket: Ticket, verdict: Verdict, reason: &str, by: Decider) {
        if let Some(held) = self.held.get(&ticket) {
            self.effects.push(Effect::Decided(self.decision(held, verdict, reason, by)));
        }
    }

    /// Whether the request leaves a way to say "yes, once".
    pub(super) fn can_allow(&self, held: &Held) -> bool {
        held.frame.is_some() || self.flavor.answer(&held.request, &Answer::Allow).is_some()
    }

    pub(super) fn let_through(&mut self, ticket: Ticket, answer: &Answer, by: Decider) {
        let Some(held) = self.take(ticket) else { return };
        self.close_own_call(&held, "completed");
        let Held { id, root, call, request, frame, action, prelude, .. } = held;
        if let Some(frame) = frame {
            let calls = &mut self.sessions.entry(root).or_default().calls;
            calls.end(&call);
            remember(&mut calls.carried, action);
            return self.pass_request(Side::Editor, &id, frame.into(), Purpose::Relay);
        }
        let spent = prelude.map(|pass| pass.spent).unwrap_or_default();
        self.call_of(&root, &call).standing =
            Standing::Passed(Pass { action, by, awaits_sequel: request.is_prelude, spent });
        self.answer(&id, &request, answer);
    }

    pub(super) fn deny(&mut self, ticket: Ticket, ruling: &Ruling) {
        if let Some(held) = self.held.get_mut(&ticket) {
            held.row = ruling.row();
        }
        self.log(ticket, Verdict::Deny, &ruling.reason(), Decider::Table);
        self.reject(ticket, &format!("acp-gate denied this: {ruling}."));
    }

    /// Says no, and tells the person why, and the model too where the agent can carry a reason.
    pub(super) fn reject(&mut self, ticket: Ticket, why: &str) {
        let Some(held) = self.take(ticket) else { return };
        let call = self.call_of(&held.root, &held.call);
        call.standing = Standing::Refused(why.to_owned());
        let mut update = json!({"sessionUpdate": "tool_call_update", "toolCallId": held.call, "status": "failed", "content": [text_content(why)]});
        let is_shown = call.is_announced || matches!(held.stage, Stage::Asking { .. });
        if !is_shown {
            update["sessionUpdate"] = "tool_call".into();
            update["title"] = super::asking::title(&call.tool, &held.action).into();
        }
        // A hook can come first; the agent then announces the call itself, and the reason is added to that.
        if is_shown || held.request.form != Form::Hook || held.request.session != self.shown_session(&held) {
            self.update(&self.shown_session(&held), update);
        }
        if held.frame.is_some() {
            self.sessions.entry(held.root).or_default().calls.end(&held.call);
            return self.fail(Side::Agent, &held.id, Fault::Refused, why.trim_start_matches("acp-gate "));
        }
        self.answer(&held.id, &held.request, &Answer::Reject(why.to_owned()));
        if self.profile.rejection_voids_batch {
            self.sessions.entry(held.root.clone()).or_default().calls.void_unseen();
            self.held_in(&held.root)
                .into_iter()
                .for_each(|sibling| self.withdraw(sibling, "another call of its batch was rejected"));
        }
    }

    /// Ends it without a decision. For a hook, the turn must have been cancelled first.
    pub(super) fn withdraw(&mut self, ticket: Ticket, why: &str) {
        self.log(ticket, Verdict::Deny, why, Decider::Gate);
        let Some(held) = self.take(ticket) else { return };
        self.close_own_call(&held, "failed");
        self.call_of(&held.root, &held.call).standing = Standing::Void;
        if held.frame.is_some() {
            self.fail(Side::Agent, &held.id, Fault::Cancelled, why);
        } else {
            self.answer(&held.id, &held.request, &Answer::Cancel);
        }
    }

    /// Stops holding it, and takes back the question or the check.
    pub(super) fn take(&mut self, ticket: Ticket) -> Option<Held> {
        let held = self.held.remove(&ticket)?;
        match &held.stage {
            Stage::Checking => self.effects.push(Effect::DropCheck(ticket)),
            Stage::Asking { id, .. } if self.ledgers.editor.shift_remove(id).is_some() => {
                self.notify(Side::Editor, "$/cancel_request", &json!({"requestId": id.to_value()}));
            }
            Stage::Asking { .. } | Stage::Parked { .. } => {}
        }
        Some(held)
    }

    fn answer(&mut self, id: &Id, request: &Request, answer: &Answer) {
        let result =
            self.flavor.answer(request, answer).or_else(|| self.flavor.answer(request, &Answer::Cancel));
        self.reply(Side::Agent, id, &result.unwrap_or(Value::Null));
    }

    /// A subagent's request is shown in its parent's session, unless the editor knows the subagent's.
    pub(super) fn shown_session(&self, held: &Held) -> String {
        let is_shown = self.children.get(&held.request.session).is_some_and(|child| child.is_shown);
        if is_shown { held.request.session.clone() } else { held.root.clone() }
    }

    /// Ends a tool call that the editor knows only from the gate's question, and will hear no more of.
    fn close_own_call(&mut self, held: &Held, status: &str) {
        let session = self.shown_session(held);
        let is_own = held.frame.is_some() || (session != held.request.session && !self.folds_subagents);
        if is_own && matches!(held.stage, Stage::Asking { .. }) {
            self.update(
                &session,
                json!({"sessionUpdate": "tool_call_update", "toolCallId": held.call, "status": status}),
            );
        }
    }
}
