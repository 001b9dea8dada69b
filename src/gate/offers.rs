//! The answers that a person is offered, and what each one means.

use agent_client_protocol::v1::schema::{PermissionOption, PermissionOptionKind as Kind};
use serde_json::json;

use super::Gate;
use super::editor::Editor;
use super::held::Held;
use super::session::Phase;
use crate::flavor::{Answer, Question};
use crate::policy::{Action, Cause, Mode, Reach, Ruling};
use crate::text;

pub(super) struct Offer {
    pub(super) id: String,
    name: String,
    pub(super) kind: Kind,
    pub(super) meaning: Meaning,
}

#[derive(Clone)]
pub(super) enum Meaning {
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

impl Offer {
    fn new(kind: Kind, name: &str, meaning: Meaning) -> Self {
        Self {
            id: String::new(),
            name: text::one_line(name).into_owned(),
            kind,
            meaning,
        }
    }

    fn reject(name: &str) -> Self {
        Self::new(Kind::RejectOnce, name, Meaning::Reject)
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn option(&self) -> PermissionOption {
        PermissionOption::new(self.id.clone(), &self.name, self.kind)
    }
}

impl Gate {
    /// `rules` would allow the action for good, and `question` is the agent's own, if it is one.
    pub(super) fn offers(
        &self,
        held: &Held,
        ruling: &Ruling,
        rules: Option<Vec<String>>,
        question: Option<&Question>,
    ) -> Vec<Offer> {
        let is_planning = self.sessions[&held.root].mode == Mode::Plan;
        let mut offers = if let Some(question) = question {
            let pick = |answer: &String| {
                Offer::new(Kind::AllowOnce, answer, Meaning::Pick(answer.clone()))
            };
            question
                .answers
                .iter()
                .map(pick)
                .chain([Offer::reject("Do not answer")])
                .collect()
        } else if held.action == Action::LeavePlan
            && (is_planning || self.can_allow(held) || !self.profile.is_generic())
        {
            self.ways_out_of_plan(held)
        } else if self.can_allow(held) {
            self.ways_to_allow(held, ruling, rules)
        } else {
            agents_own_offers(held)
        };
        // After one "always", avante gives that answer to every later request, unseen.
        if self.settings.no_always || self.editor == Editor::Avante {
            offers.retain(|offer| offer.kind != Kind::AllowAlways);
        }
        // Ids are the kinds themselves, since avante takes no other id for a yes.
        for index in 0..offers.len() {
            let kind = json!(offers[index].kind)
                .as_str()
                .unwrap_or_default()
                .to_owned();
            offers[index].id = match offers[..index]
                .iter()
                .filter(|earlier| earlier.kind == offers[index].kind)
                .count()
            {
                0 => kind,
                earlier => format!("{kind}_{}", earlier + 1),
            };
        }
        offers
    }

    /// Whether an answer may change the session's mode or its rules.
    fn may_outlast_call(&self, held: &Held) -> bool {
        self.sessions[&held.root].phase == Phase::Open && !self.settings.unattended
    }

    fn admits(&self, held: &Held, mode: Mode) -> bool {
        self.settings
            .admission
            .admit(mode, self.sessions[&held.root].project.ceiling.as_ref())
            .is_ok()
    }

    fn ways_out_of_plan(&self, held: &Held) -> Vec<Offer> {
        let session = &self.sessions[&held.root];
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
        let mut offers = Vec::new();
        match yes {
            Some(yes) if session.mode > Mode::Plan => {
                offers.push(Offer::new(Kind::AllowOnce, "Go on", Meaning::Allow(yes)));
            }
            Some(yes) if self.may_outlast_call(held) => {
                for (kind, mode) in [
                    (Kind::AllowOnce, Mode::Default),
                    (Kind::AllowAlways, Mode::AcceptEdits),
                ] {
                    if self.admits(held, mode) {
                        let name = format!("Leave plan for {mode}");
                        offers.push(Offer::new(kind, &name, Meaning::Switch(yes.clone(), mode)));
                    }
                }
            }
            _ => {}
        }
        offers.push(Offer::reject("Keep planning"));
        offers
    }

    fn ways_to_allow(
        &self,
        held: &Held,
        ruling: &Ruling,
        rules: Option<Vec<String>>,
    ) -> Vec<Offer> {
        // Toad shows a diff with nothing but the options.
        let name = match (&held.action, &ruling.cause) {
            (Action::Edit(_), Cause::Protected(_) | Cause::GateFiles) => {
                "Allow protected file once"
            }
            (
                Action::Edit(_),
                Cause::Reaches(Reach::Outside(_)) | Cause::Unreviewed(Reach::Outside(_)),
            ) => "Allow outside workspace once",
            _ => "Allow once",
        };
        let mut offers = vec![Offer::new(
            Kind::AllowOnce,
            name,
            Meaning::Allow(Answer::Allow),
        )];
        if self.may_outlast_call(held) {
            let would_switch = self.sessions[&held.root].mode < Mode::AcceptEdits;
            if ruling.cause == Cause::Edits && would_switch && self.admits(held, Mode::AcceptEdits)
            {
                let meaning = Meaning::Switch(Answer::Allow, Mode::AcceptEdits);
                offers.push(Offer::new(
                    Kind::AllowAlways,
                    "Allow, and switch to accept-edits",
                    meaning,
                ));
            } else if let Some(rules) = rules {
                let name = format!("Always allow {}", rules.join(", "));
                offers.push(Offer::new(Kind::AllowAlways, &name, Meaning::Always(rules)));
            }
        }
        offers.push(Offer::reject("Reject"));
        offers
    }
}

/// There is no plain "yes, once", so the person chooses among the agent's own answers.
fn agents_own_offers(held: &Held) -> Vec<Offer> {
    let has_once = held
        .request
        .choices
        .iter()
        .any(|choice| choice.kind == "allow_once");
    let mut offers = Vec::new();
    for choice in &held.request.choices {
        let yes = Meaning::Allow(Answer::Chosen(choice.id.clone()));
        let (kind, meaning) = match choice.kind.as_str() {
            "allow_once" => (Kind::AllowOnce, yes),
            "allow_always" if !has_once => (Kind::AllowAlways, yes),
            "reject_once" => (Kind::RejectOnce, Meaning::Decline(choice.id.clone())),
            _ => continue,
        };
        offers.push(Offer::new(kind, &choice.name, meaning));
    }
    if offers.iter().all(|offer| offer.kind != Kind::RejectOnce) {
        offers.push(Offer::reject("Reject"));
    }
    offers
}
