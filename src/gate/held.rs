//! A request that the gate holds, and how it is let through.

use serde_json::{Value, json};

use super::calls::{Call, Pass, Standing, remember};
use super::offers::Offer;
use super::wording::Description;
use super::{Decider, Decision, Effect, Gate, OWN_CARD, Ticket};
use crate::flavor::{Answer, Request, ToolCall};
use crate::policy::{Action, Mode, Verdict};
use crate::wire::{Id, Side};

pub(super) struct Held {
    /// The agent's id for it.
    pub(super) id: Id,
    pub(super) root: String,
    pub(super) call: String,
    /// The id of the card that shows it: its call's, unless that card is in use.
    pub(super) card: String,
    pub(super) request: Request,
    /// Its own copy, since the call may end, or its id be used again, while it is held.
    pub(super) tool: ToolCall,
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
    pub(super) row: crate::policy::Row,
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
        shown: Box<Description>,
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
        self.held
            .iter()
            .filter(|(_, held)| held.root == root)
            .map(|(ticket, _)| *ticket)
            .collect()
    }

    pub(super) fn call_of(&mut self, root: &str, call: &str) -> &mut Call {
        self.sessions
            .entry(root.to_owned())
            .or_default()
            .calls
            .entry(call)
    }

    pub(super) fn decision(
        &self,
        held: &Held,
        verdict: Verdict,
        reason: &str,
        by: Decider,
    ) -> Decision {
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
            self.effects
                .push(Effect::Decided(self.decision(held, verdict, reason, by)));
        }
    }

    /// Whether the request leaves a way to say "yes, once".
    pub(super) fn can_allow(&self, held: &Held) -> bool {
        held.frame.is_some() || self.flavor.answer(&held.request, &Answer::Allow).is_some()
    }

    pub(super) fn let_through(&mut self, ticket: Ticket, answer: &Answer, by: Decider) {
        let Some(held) = self.take(ticket) else {
            return;
        };
        self.end_refusals(&held.root);
        match held.stage {
            Stage::Asking { .. } => self.clear_question(&held, "completed"),
            _ => self
                .sessions
                .entry(held.root.clone())
                .or_default()
                .cards
                .pardon(&held.card),
        }
        let Held {
            id,
            root,
            call,
            request,
            frame,
            action,
            prelude,
            ..
        } = held;
        if let Some(frame) = frame {
            self.pass_editor_call(&id, &root, &action, frame.into());
            let calls = &mut self.sessions.entry(root).or_default().calls;
            calls.end(&call);
            return remember(&mut calls.carried, action);
        }
        let spent = prelude.map(|pass| pass.spent).unwrap_or_default();
        self.call_of(&root, &call).standing = Standing::Passed(Pass {
            action,
            by,
            awaits_sequel: request.is_prelude,
            spent,
        });
        self.answer(&id, &request, answer);
    }

    /// Stops holding it, and takes back the question or the check.
    pub(super) fn take(&mut self, ticket: Ticket) -> Option<Held> {
        let held = self.held.remove(&ticket)?;
        match &held.stage {
            Stage::Checking => self.effects.push(Effect::DropCheck(ticket)),
            Stage::Asking { id, .. } if self.ledgers.editor.shift_remove(id).is_some() => {
                self.notify(
                    Side::Editor,
                    "$/cancel_request",
                    &json!({"requestId": id.to_value()}),
                );
            }
            Stage::Asking { .. } | Stage::Parked { .. } => {}
        }
        Some(held)
    }

    pub(super) fn answer(&mut self, id: &Id, request: &Request, answer: &Answer) {
        let result = self
            .flavor
            .answer(request, answer)
            .or_else(|| self.flavor.answer(request, &Answer::Cancel));
        self.reply(Side::Agent, id, &result.unwrap_or(Value::Null));
    }

    /// A subagent's request is shown in its parent's session, unless the editor knows the subagent's.
    pub(super) fn shown_session(&self, held: &Held) -> String {
        let is_shown = self
            .children
            .get(&held.request.session)
            .is_some_and(|child| child.is_shown);
        if is_shown {
            held.request.session.clone()
        } else {
            held.root.clone()
        }
    }

    /// Of a request with several questions, the one after those that are `answered`.
    pub(super) fn describe(&self, held: &Held, answered: usize) -> Description {
        let question = held
            .request
            .questions
            .get(answered)
            .map(|question| Action::Question(question.text.clone()));
        let action = question.as_ref().unwrap_or(&held.action);
        Description::of(action, &held.tool, &self.sessions[&held.root].workspace)
    }

    /// Takes the question off its card, and gives the card back to the agent. One of the gate's own gets `status`.
    pub(super) fn clear_question(&mut self, held: &Held, status: &str) {
        let Stage::Asking { shown, .. } = &held.stage else {
            return;
        };
        let mut content = held.tool.content.clone();
        let mut fields = json!({"title": shown.title});
        if held.card.starts_with(OWN_CARD) {
            content.retain(|item| item["type"] == "diff");
            fields["status"] = status.into();
        }
        // This brings back the terminal in which Zed shows a command's output.
        fields["content"] = content.into();
        let session = self.shown_session(held);
        let frames = self.sessions[&held.root]
            .cards
            .answer(&held.card, &session, fields);
        self.show(frames);
    }
}
