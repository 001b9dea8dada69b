//! Putting a request to the person, and acting on the answer.

use serde_json::{Value, json};

use super::held::{Held, Stage};
use super::layout::{self, Layout};
use super::ledger::{Open, Purpose};
use super::offers::{Meaning, Offer};
use super::refusing::No;
use super::routing::Outcome;
use super::{Change, Decider, Gate, META, Ticket};
use crate::flavor::{Answer, Form};
use crate::policy::{
    Action, Analysis, Case, Cause, Mode, Ruling, Verdict, lowest_mode_to_pass, rules_to_allow,
};
use crate::text;
use crate::wire::{Body, Frame, Id, Side};

impl Gate {
    pub(super) fn ask(&mut self, ticket: Ticket, ruling: &Ruling) {
        self.ask_as(ticket, ruling, Decider::Table);
    }

    pub(super) fn ask_as(&mut self, ticket: Ticket, ruling: &Ruling, by: Decider) {
        self.held
            .entry(ticket)
            .and_modify(|held| held.row = ruling.row());
        self.log(ticket, Verdict::Ask, &ruling.reason(), by);
        self.put(ticket, ruling, Vec::new());
    }

    /// `answers` are those to the agent's earlier questions in the same request.
    fn put(&mut self, ticket: Ticket, ruling: &Ruling, answers: Vec<String>) {
        let Some(held) = self.held.get(&ticket) else {
            return;
        };
        let Some(case) = self.case_of(held) else {
            return;
        };
        let footprint = Analysis::new(held.action.clone()).footprint(case.workspace, &*self.world);
        let rules = rules_to_allow(&footprint, &case);
        let offers = self.offers(
            held,
            ruling,
            rules.clone(),
            held.request.questions.get(answers.len()),
        );
        let (call, shown) = (&held.tool, Box::new(self.describe(held, answers.len())));
        let why = why_it_asks(&held.action, ruling, &case);
        let layout = Layout {
            editor: self.editor,
            description: &shown,
            call,
            why,
            offers: &offers,
        };
        let mut tool_call = layout.tool_call();
        tool_call["toolCallId"] = held.card.as_str().into();
        if held.request.call["_meta"].is_object() {
            tool_call["_meta"] = held.request.call["_meta"].clone();
        }
        let about = json!({
            "row": ruling.row(),
            "reason": ruling.reason(),
            "action": held.action.to_string(),
            "rules": rules,
            "mode": if self.settings.unattended { lowest_mode_to_pass(&footprint, &case) } else { None },
        });
        let (root, session, card) = (
            held.root.clone(),
            self.shown_session(held),
            held.card.clone(),
        );
        let options: Vec<_> = offers.iter().map(Offer::option).collect();
        let params = json!({"sessionId": session, "toolCall": tool_call, "options": options, "_meta": {META: about}});
        let (preface, fields) = (layout.preface(), layout::card(&shown, call));

        self.end_refusals(&root);
        if let Some(preface) = preface {
            self.say(&session, &preface);
        }
        let announcement = self.sessions[&root].cards.ask(&card, &session, fields);
        self.show(announcement);
        let open = Open {
            origin: None,
            purpose: Purpose::Ask(ticket),
        };
        let id = Id::own(self.request(Side::Editor, "session/request_permission", &params, open));
        self.held.entry(ticket).and_modify(|held| {
            held.stage = Stage::Asking {
                id,
                shown,
                offers,
                answers,
            }
        });
    }

    pub(super) fn on_asked(&mut self, ticket: Ticket, outcome: Outcome, frame: Option<&Frame<'_>>) {
        let Some(
            held @ Held {
                stage: Stage::Asking { offers, .. },
                ..
            },
        ) = self.held.get(&ticket)
        else {
            return;
        };
        let result = outcome.as_ref().unwrap_or(&Value::Null);
        let chosen = offers.iter().find(|offer| {
            result["outcome"]["outcome"] == "selected" && result["outcome"]["optionId"] == offer.id
        });
        if let Some(meaning) = chosen.map(|offer| offer.meaning.clone()) {
            return self.on_chosen(ticket, meaning, result["_meta"][META]["reason"].as_str());
        }
        if result["outcome"]["outcome"] == "cancelled" {
            // Unless the turn is cancelled first, agents go on to the next call of the batch.
            return self.stop(&held.root.clone());
        }
        let why = match &outcome {
            Ok(_) => "the editor's answer was not one of the options".to_owned(),
            Err(why) => format!("the editor could not ask: {}", text::code(why)),
        };
        // An unknown agent may make sense of the error. The known ones run the tool or hang.
        let relays = self.profile.is_generic() && held.request.form == Form::Permission;
        self.log(ticket, Verdict::Deny, &why, Decider::Gate);
        match frame.filter(|frame| relays && frame.body == Body::Error) {
            Some(frame) => {
                if let Some(held) = self.take(ticket) {
                    self.show_refusal(&held, "Denied", &why);
                    self.call_of(&held.root, &held.call).standing = super::calls::Standing::Void;
                    self.send(Side::Agent, Frame::renamed(frame.text, &held.id));
                }
            }
            None => self.refuse(ticket, No::Denied { why, way_out: None }),
        }
    }

    fn on_chosen(&mut self, ticket: Ticket, meaning: Meaning, explanation: Option<&str>) {
        // A rule may have been added, or a symlink turned, while the person thought.
        let Some(ruling) = self.rule_on(ticket) else {
            return;
        };
        let has_changed = self
            .held
            .get(&ticket)
            .is_some_and(|held| match &held.stage {
                // A hook's input is final, whatever the updates after it say.
                Stage::Asking { shown, answers, .. } if held.request.form == Form::Permission => {
                    **shown != self.describe(held, answers.len())
                }
                _ => false,
            });
        let Some(Held {
            root,
            action,
            request,
            stage: Stage::Asking { answers, .. },
            ..
        }) = self.held.get_mut(&ticket)
        else {
            return;
        };
        let (root, leaves_plan) = (root.clone(), *action == Action::LeavePlan);
        let answer = match &meaning {
            Meaning::Reject | Meaning::Decline(_) => {
                if let Meaning::Decline(id) = &meaning {
                    request.choices.retain(|choice| choice.id == *id);
                }
                self.log(
                    ticket,
                    Verdict::Deny,
                    "the person rejected it",
                    Decider::Person,
                );
                return self.refuse(ticket, No::Rejected(explanation.map(str::to_owned)));
            }
            _ if ruling.verdict == Verdict::Deny => return self.deny(ticket, &ruling),
            // The yes was to what the person saw, and the update that changed it was withheld from them.
            _ if has_changed => {
                let changed = Ruling::new(Verdict::Ask, &*action, Cause::ChangedWhileAsked);
                return self.ask(ticket, &changed);
            }
            Meaning::Pick(picked) => {
                let answers = [std::mem::take(answers), vec![picked.clone()]].concat();
                if answers.len() < request.questions.len() {
                    return self.put(ticket, &ruling, answers);
                }
                Answer::Answers(answers)
            }
            Meaning::Always(_) => Answer::Allow,
            Meaning::Allow(answer) | Meaning::Switch(answer, _) => answer.clone(),
        };
        self.log(
            ticket,
            Verdict::Allow,
            "the person approved it",
            Decider::Person,
        );
        // Stored before the agent hears, so that its next call already counts under it.
        if let Meaning::Always(rules) = &meaning {
            let grant = Change::Grant {
                cwd: self.sessions[&root].workspace.cwd.clone(),
                rules: rules.clone(),
            };
            if let Err(why) = self.change(&grant) {
                self.tell(
                    &root,
                    &format!("Allowed this once only, since the rule could not be stored: {why}."),
                );
            }
        }
        self.let_through(ticket, &answer, Decider::Person);
        if let (Meaning::Switch(_, mode), Some(session)) = (meaning, self.sessions.get_mut(&root)) {
            if leaves_plan {
                session.steering.follow(mode);
            }
            let is_admitted = self
                .settings
                .admission
                .admit(mode, session.project.ceiling.as_ref())
                .is_ok();
            if is_admitted && (session.mode < mode) {
                self.switch(&root, mode);
            }
        }
    }
}

fn why_it_asks(action: &Action, ruling: &Ruling, case: &Case<'_>) -> Option<String> {
    match ruling.cause {
        Cause::Question => None,
        Cause::Edits => Some(format!(
            "acp-gate asks before any edit in {} mode.",
            Mode::Default
        )),
        _ => Some(format!(
            "acp-gate asks because {}.",
            ruling.in_plain_words(action, case.workspace)
        )),
    }
}
