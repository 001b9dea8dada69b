//! Putting a request to the person, and acting on the answer.

use agent_client_protocol::v1::schema::{PermissionOption, PermissionOptionKind as Kind};
use serde_json::{Value, json};

use super::held::{Held, Stage};
use super::ledger::{Open, Purpose};
use super::routing::Outcome;
use super::session::Phase;
use super::{Change, Decider, Gate, META, Ticket};
use crate::flavor::{Answer, Form, ToolCall};
use crate::policy::{Action, Case, Cause, Mode, Reach, Ruling, Verdict, decide, rules_to_allow};
use crate::text;
use crate::wire::{Body, Frame, Id, Side};

const TITLE_CHARS: usize = 200;
const COMMAND_CHARS: usize = 16 << 10;

pub(super) struct Offer {
    id: String,
    name: String,
    kind: Kind,
    meaning: Meaning,
}

#[derive(Clone)]
enum Meaning {
    Allow(Answer),
    Always(Vec<String>),
    /// Allow, and switch to this mode.
    Switch(Answer, Mode),
    /// An answer to a question.
    Pick(String),
    Reject,
    /// One of the agent's own ways to say no.
    Decline(String),
}

pub(super) fn text_content(text: &str) -> Value {
    json!({"type": "content", "content": {"type": "text", "text": text}})
}

pub(super) fn title(call: &ToolCall, action: &Action) -> String {
    let title = match action {
        // The agent's title may be a summary, or only its tool's name.
        Action::Run { line, .. } => line.clone(),
        Action::Question(question) => question.clone(),
        _ if call.title.contains(' ') => call.title.clone(),
        _ => action.to_string(),
    };
    text::one_line(&text::clip(&title, TITLE_CHARS)).into_owned()
}

fn kind(call: &ToolCall, action: &Action) -> &'static str {
    match action {
        Action::Run { .. } | Action::RunUnseen { .. } => "execute",
        Action::Read(_) => "read",
        Action::Edit(_) => ["delete", "move"].into_iter().find(|kind| *kind == call.kind).unwrap_or("edit"),
        Action::Fetch(_) | Action::WebSearch => "fetch",
        Action::LeavePlan => "switch_mode",
        _ => "other",
    }
}

/// Ids are the kinds themselves, since one editor takes no other id for a yes.
fn offers_of(entries: Vec<(Kind, String, Meaning)>) -> Vec<Offer> {
    let mut offers: Vec<Offer> = Vec::new();
    for (kind, name, meaning) in entries {
        let base = json!(kind).as_str().unwrap_or_default().to_owned();
        let id = match offers.iter().filter(|offer| offer.kind == kind).count() {
            0 => base,
            earlier => format!("{base}_{}", earlier + 1),
        };
        offers.push(Offer { id, name: text::one_line(&name).into_owned(), kind, meaning });
    }
    offers
}

impl Gate {
    pub(super) fn ask(&mut self, ticket: Ticket, ruling: &Ruling) {
        self.ask_as(ticket, ruling, Decider::Table);
    }

    pub(super) fn ask_as(&mut self, ticket: Ticket, ruling: &Ruling, by: Decider) {
        self.held.entry(ticket).and_modify(|held| held.row = ruling.row());
        self.log(ticket, Verdict::Ask, &ruling.reason(), by);
        self.put(ticket, ruling, Vec::new());
    }

    fn put(&mut self, ticket: Ticket, ruling: &Ruling, answers: Vec<String>) {
        let Some(held) = self.held.get(&ticket) else { return };
        let Some(case) = self.case_of(held) else { return };
        let rules = rules_to_allow(&held.action, &case);
        let offers = offers_of(self.choices(held, ruling, rules.clone(), answers.len()));
        let passes = if case.reviewer.enforces() { Verdict::Checker } else { Verdict::Allow };
        let allows = |mode: &Mode| decide(&held.action, &Case { mode: *mode, ..case }).verdict <= passes;
        let needs_mode = self
            .settings
            .unattended
            .then(|| Mode::ALL.into_iter().filter(|mode| *mode > case.mode).find(allows));
        let options: Vec<_> = offers
            .iter()
            .map(|offer| PermissionOption::new(offer.id.clone(), &offer.name, offer.kind))
            .collect();
        let about = json!({"row": ruling.row(), "reason": ruling.reason(), "action": held.action.to_string(), "rules": rules, "mode": needs_mode});
        let params = json!({
            "sessionId": self.shown_session(held),
            "toolCall": self.describe(held, ruling, &offers, answers.len()),
            "options": options,
            "_meta": {META: about},
        });
        let serial = self.request(
            Side::Editor,
            "session/request_permission",
            &params,
            Open { origin: None, purpose: Purpose::Ask(ticket) },
        );
        self.held
            .entry(ticket)
            .and_modify(|held| held.stage = Stage::Asking { id: Id::own(serial), offers, answers });
    }

    fn choices(
        &self,
        held: &Held,
        ruling: &Ruling,
        rules: Option<Vec<String>>,
        answered: usize,
    ) -> Vec<(Kind, String, Meaning)> {
        let session = &self.sessions[&held.root];
        let is_open = session.phase == Phase::Open && !self.settings.unattended;
        let admits_edits =
            self.settings.admission.admit(Mode::AcceptEdits, session.project.ceiling.as_ref()).is_ok();
        let reject = |name: &str| (Kind::RejectOnce, name.to_owned(), Meaning::Reject);
        let mut choices = Vec::new();
        if let Some(question) = held.request.questions.get(answered) {
            choices.extend(
                question
                    .answers
                    .iter()
                    .map(|answer| (Kind::AllowOnce, answer.clone(), Meaning::Pick(answer.clone()))),
            );
            choices.push(reject("Do not answer"));
        } else if held.action == Action::LeavePlan
            && (session.mode == Mode::Plan || self.can_allow(held) || !self.profile.is_generic())
        {
            // The agent's own options are modes of its own; it is only ever put in the one that asks.
            let working = session
                .steering
                .working_mode()
                .into_iter()
                .chain(["default"])
                .find(|id| held.request.offers(id));
            let yes = working
                .map(|id| Answer::Chosen(id.to_owned()))
                .or(self.can_allow(held).then_some(Answer::Allow));
            match yes {
                Some(yes) if session.mode > Mode::Plan => {
                    choices.push((Kind::AllowOnce, "Go on".into(), Meaning::Allow(yes)))
                }
                Some(yes) if is_open => {
                    let admitted = self.settings.admission.admitted(session.project.ceiling.as_ref());
                    let exits = [(Kind::AllowOnce, Mode::Default), (Kind::AllowAlways, Mode::AcceptEdits)]
                        .into_iter();
                    let exit = |(kind, mode)| {
                        (kind, format!("Leave plan for {mode}"), Meaning::Switch(yes.clone(), mode))
                    };
                    choices.extend(exits.filter(|(_, mode)| admitted.contains(mode)).map(exit));
                }
                _ => {}
            }
            choices.push(reject("Keep planning"));
        } else if self.can_allow(held) {
            // An editor that shows a diff may show none of the other content.
            let name = match (&held.action, &ruling.cause) {
                (Action::Edit(_), Cause::Protected(_) | Cause::GateFiles) => "Allow protected file once",
                (
                    Action::Edit(_),
                    Cause::Reaches(Reach::Outside(_)) | Cause::Unreviewed(Reach::Outside(_)),
                ) => "Allow outside workspace once",
                _ => "Allow once",
            };
            choices.push((Kind::AllowOnce, name.into(), Meaning::Allow(Answer::Allow)));
            if ruling.cause == Cause::Edits && is_open && admits_edits && session.mode < Mode::AcceptEdits {
                choices.push((
                    Kind::AllowAlways,
                    "Allow, and switch to accept-edits".into(),
                    Meaning::Switch(Answer::Allow, Mode::AcceptEdits),
                ));
            } else if let Some(rules) = rules.filter(|_| is_open) {
                choices.push((
                    Kind::AllowAlways,
                    format!("Always allow {}", rules.join(", ")),
                    Meaning::Always(rules),
                ));
            }
            choices.push(reject("Reject"));
        } else {
            // There is no plain "yes, once", so the person chooses among the agent's own answers.
            let has_once = held.request.choices.iter().any(|choice| choice.kind == "allow_once");
            for choice in &held.request.choices {
                let (id, name) = (choice.id.clone(), choice.name.clone());
                match choice.kind.as_str() {
                    "allow_once" => choices.push((Kind::AllowOnce, name, Meaning::Allow(Answer::Chosen(id)))),
                    "allow_always" if !has_once => {
                        choices.push((Kind::AllowAlways, name, Meaning::Allow(Answer::Chosen(id))))
                    }
                    "reject_once" => choices.push((Kind::RejectOnce, name, Meaning::Decline(id))),
                    _ => {}
                }
            }
            choices
                .extend(choices.iter().all(|(kind, ..)| *kind != Kind::RejectOnce).then(|| reject("Reject")));
        }
        choices
    }

    /// The tool call as the person sees it. Some editors show no option names, so the content says everything.
    fn describe(&self, held: &Held, ruling: &Ruling, offers: &[Offer], answered: usize) -> Value {
        let unknown = ToolCall::default();
        let call = self.sessions[&held.root].calls.get(&held.call).map_or(&unknown, |call| &call.tool);
        let question =
            held.request.questions.get(answered).map(|question| Action::Question(question.text.clone()));
        let action = question.as_ref().unwrap_or(&held.action);
        let (title, mut note) = (title(call, action), format!("acp-gate asks: {ruling}."));
        for offer in offers {
            match &offer.meaning {
                Meaning::Always(rules) => {
                    note += &format!(" \"Always\" allows {} in this repository.", text::list(rules))
                }
                Meaning::Switch(_, mode) if offer.kind == Kind::AllowAlways => {
                    note += &format!(" \"Always\" switches to {mode}.")
                }
                _ => {}
            }
        }
        match action {
            Action::LeavePlan => note += " For auto or yolo, use the mode picker.",
            Action::Run { line: whole, .. } | Action::Question(whole) if *whole != title => {
                note += &format!("\n\n{}", text::block(&text::clip(whole, COMMAND_CHARS)));
            }
            _ => {}
        }
        let content: Vec<Value> =
            [text_content(&note)].into_iter().chain(call.content.iter().cloned()).collect();
        let mut shown = json!({"toolCallId": held.call, "title": title, "kind": kind(call, action), "status": "pending", "content": content});
        let locations: Value = call.located.iter().map(|path| json!({"path": path})).collect();
        for (key, value) in
            [("rawInput", &call.input), ("locations", &locations), ("_meta", &held.request.call["_meta"])]
        {
            if !value.is_null() && *value != json!([]) {
                shown[key] = value.clone();
            }
        }
        shown
    }

    pub(super) fn on_asked(&mut self, ticket: Ticket, outcome: Outcome, frame: Option<&Frame<'_>>) {
        let Some(held @ Held { stage: Stage::Asking { offers, .. }, .. }) = self.held.get(&ticket) else {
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
                    self.call_of(&held.root, &held.call).standing = super::calls::Standing::Void;
                    self.send(Side::Agent, Frame::renamed(frame.text, &held.id));
                }
            }
            None => self.reject(ticket, &format!("acp-gate denied this: {why}.")),
        }
    }

    fn on_chosen(&mut self, ticket: Ticket, meaning: Meaning, explanation: Option<&str>) {
        // A rule may have been added, or a symlink turned, while the person thought.
        let Some(ruling) = self.rule_on(ticket) else { return };
        let Some(Held { root, action, request, stage: Stage::Asking { answers, .. }, .. }) =
            self.held.get_mut(&ticket)
        else {
            return;
        };
        let (root, leaves_plan) = (root.clone(), *action == Action::LeavePlan);
        let answer = match &meaning {
            Meaning::Reject | Meaning::Decline(_) => {
                if let Meaning::Decline(id) = &meaning {
                    request.choices.retain(|choice| choice.id == *id);
                }
                self.log(ticket, Verdict::Deny, "the person rejected it", Decider::Person);
                return self.reject(
                    ticket,
                    explanation.unwrap_or("The user rejected this action. Do not try it another way."),
                );
            }
            _ if ruling.verdict == Verdict::Deny => return self.deny(ticket, &ruling),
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
        self.log(ticket, Verdict::Allow, "the person approved it", Decider::Person);
        // Stored before the agent hears, so that its next call already counts under it.
        if let Meaning::Always(rules) = &meaning {
            let grant =
                Change::Grant { cwd: self.sessions[&root].workspace.cwd.clone(), rules: rules.clone() };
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
            let is_admitted = self.settings.admission.admit(mode, session.project.ceiling.as_ref()).is_ok();
            if is_admitted && (session.mode < mode) {
                self.switch(&root, mode);
            }
        }
    }
}
