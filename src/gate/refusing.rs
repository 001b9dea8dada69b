//! Saying no: to the agent, to its model, and to the person.

use super::calls::Standing;
use super::cards::Epitaph;
use super::editor::Editor;
use super::held::{Held, Stage};
use super::session::Phase;
use super::telling::{denial_for_model, explanation};
use super::{Decider, Gate, Ticket, layout, wording};
use crate::flavor::{Answer, Form};
use crate::policy::{Ruling, Verdict};
use crate::text;
use crate::wire::{Fault, Side};

pub(super) const CANCELLED: &str = "the turn was cancelled";

const REJECTED: &str = "The user rejected this action. Do not try it another way.";

pub(super) enum No {
    /// By the person, or by an editor that has words of its own for the model.
    Rejected(Option<String>),
    /// By the gate. `why` is a clause in plain words.
    Denied {
        why: String,
        way_out: Option<String>,
    },
}

impl Gate {
    pub(super) fn deny(&mut self, ticket: Ticket, ruling: &Ruling) {
        let Some(held) = self.held.get_mut(&ticket) else {
            return;
        };
        held.row = ruling.row();
        let why = ruling.in_plain_words(&held.action, &self.sessions[&held.root].workspace);
        self.log(ticket, Verdict::Deny, &ruling.reason(), Decider::Table);
        self.refuse(
            ticket,
            No::Denied {
                why,
                way_out: ruling.way_out(),
            },
        );
    }

    pub(super) fn refuse(&mut self, ticket: Ticket, no: No) {
        let Some(held) = self.take(ticket) else {
            return;
        };
        self.call_of(&held.root, &held.call).standing = Standing::Refused;
        let is_persons = matches!(no, No::Rejected(None));
        let words = match no {
            No::Rejected(words) => {
                self.close_card(&held, "Rejected.".into());
                words.unwrap_or(REJECTED.into())
            }
            No::Denied { why, way_out } => {
                let way_out = way_out.map(|way_out| format!(" {}", text::sentence(&way_out)));
                self.close_card(
                    &held,
                    format!("Denied: {why}.{}", way_out.unwrap_or_default()),
                );
                self.say_refusal(&held, "Denied", &why);
                denial_for_model(&self.label(&held), &why)
            }
        };
        if held.frame.is_some() {
            self.sessions[&held.root].calls.end(&held.call);
            return self.fail(
                Side::Agent,
                &held.id,
                Fault::Refused,
                words.trim_start_matches("acp-gate "),
            );
        }
        if is_persons {
            self.sessions[&held.root].untold.let_turn_end();
            self.answer(&held.id, &held.request, &Answer::Reject(words));
        } else {
            self.answer_denial(&held, words);
        }
        if self.profile.rejection_voids_batch {
            self.sessions[&held.root].calls.void_unseen();
            for sibling in self.held_in(&held.root) {
                self.withdraw_with_batch(sibling);
            }
        }
    }

    /// opencode gives up a whole batch at one refusal, and would tell its model that the person rejected each call.
    pub(super) fn withdraw_with_batch(&mut self, ticket: Ticket) {
        let why = "another call of its batch was refused";
        if let Some(held) = self.held.get(&ticket) {
            let text = format!(
                "Not run, since {why}. This call itself was not refused, and may be made again."
            );
            self.effects.push(explanation(held, text));
        }
        self.withdraw(ticket, why);
    }

    /// Ends it without a decision, and says so. For a hook, the turn must have been cancelled first.
    pub(super) fn withdraw(&mut self, ticket: Ticket, why: &str) {
        if let Some(held) = self.cancel(ticket, why) {
            self.show_refusal(&held, "Withdrew", why);
        }
    }

    /// The agent has taken its request back. The call may still run: a hook of Claude's can answer in its place.
    pub(super) fn on_withdrawn(&mut self, ticket: Ticket) {
        let why = "the agent no longer waits for an answer";
        if let Some(held) = self.cancel(ticket, why) {
            self.clear_question(&held, "failed");
            self.say_refusal(&held, "Withdrew", why);
        }
    }

    /// A question does not outlive its call. A hook is left alone, since any answer to it can start its batch.
    pub(super) fn on_call_ended(&mut self, root: &str, call: &str) {
        let is_about_it = |held: &Held| {
            held.root == root
                && held.card == call
                && held.request.form != Form::Hook
                && matches!(held.stage, Stage::Asking { .. })
        };
        if let Some((&ticket, _)) = self.held.iter().find(|(_, held)| is_about_it(held)) {
            self.on_withdrawn(ticket);
        }
    }

    /// Tells the agent that it will get no decision.
    fn cancel(&mut self, ticket: Ticket, why: &str) -> Option<Held> {
        self.log(ticket, Verdict::Deny, why, Decider::Gate);
        let held = self.take(ticket)?;
        self.call_of(&held.root, &held.call).standing = Standing::Void;
        if held.frame.is_some() {
            self.fail(Side::Agent, &held.id, Fault::Cancelled, why);
        } else {
            self.answer(&held.id, &held.request, &Answer::Cancel);
        }
        Some(held)
    }

    /// Puts the reason on the card, and in the chat: editors fold a failed card away.
    pub(super) fn show_refusal(&mut self, held: &Held, verb: &str, why: &str) {
        if matches!(held.stage, Stage::Asking { .. })
            || self.sessions[&held.root].cards.is_shown(&held.card)
        {
            self.close_card(held, format!("Not run: {why}."));
        }
        self.say_refusal(held, verb, why);
    }

    fn close_card(&mut self, held: &Held, note: String) {
        let fields = layout::refused_card(&self.describe(held, 0), &held.tool, self.editor);
        let epitaph = Epitaph {
            note,
            keeps_agents_words: self.profile.is_generic() && held.frame.is_none(),
        };
        let session = self.shown_session(held);
        let frames = self.sessions[&held.root]
            .cards
            .refuse(&held.card, &session, fields, epitaph);
        self.show(frames);
    }

    fn say_refusal(&mut self, held: &Held, verb: &str, why: &str) {
        let mut line = format!("{verb} {}: {why}.", self.label(held));
        // CodeCompanion leaves the question open, and shows no other until it is answered.
        if self.editor == Editor::CodeCompanion && matches!(held.stage, Stage::Asking { .. }) {
            line += " Give any answer to close its prompt; nothing will run.";
        }
        let session = &mut self.sessions[&held.root];
        // `run` prints each decision itself.
        if session.phase == Phase::Open
            && !self.settings.unattended
            && let Some(line) = session.refusals.add(line)
        {
            self.say(&held.root, &line);
        }
    }

    /// Something else happens in the session, so a run of refusals is over.
    pub(super) fn end_refusals(&mut self, root: &str) {
        if let Some(summary) = self
            .sessions
            .get_mut(root)
            .and_then(|session| session.refusals.end())
        {
            self.say(root, &summary);
        }
    }

    pub(super) fn label(&self, held: &Held) -> String {
        wording::label(&held.action, &self.sessions[&held.root].workspace)
    }
}
