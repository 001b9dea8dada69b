//! `session/request_permission` from the agent, and the answer to it.

use agent_client_protocol::v1::schema::{
    RequestPermissionOutcome, RequestPermissionResponse, SelectedPermissionOutcome,
};
use serde_json::{Value, json};

use super::call;
use super::method::session_in;
use crate::flavor::{self, Denial, Manifest};
use crate::message::{AgentOption, Answer, No, OptionKind, Request, Yes};
use crate::policy::Action;
use crate::wire::{self, Frame, Id, Members, Refusal, items};

/// What has to be kept of a request, to show it and to answer it.
#[derive(Default)]
pub(crate) struct Terms {
    options: Vec<AgentOption>,
    /// The `_meta` of its call, which the editor gets with the question.
    pub(super) meta: Value,
}

pub(crate) fn read(frame: &Frame<'_>, manifest: &Manifest) -> Result<(Request, Terms), Refusal> {
    let params = frame.read()?;
    let tool_call = &params["toolCall"];
    let spelt = Members::parse(frame.payload).and_then(|params| params.only("toolCall"));
    let members = spelt.and_then(Members::parse).unwrap_or_default();
    let terms = Terms {
        options: items(&params["options"])
            .iter()
            .filter_map(option)
            .collect(),
        meta: tool_call["_meta"].clone(),
    };
    let reading = &manifest.request;
    let mut request = Request {
        session: session_in(&params),
        call: call::id(&members).map_err(|error| frame.refusal(error))?,
        patch: call::patch(&members, manifest).map_err(|error| frame.refusal(error))?,
        can_allow: terms.plain_yes(manifest).is_some(),
        options: terms.options.clone(),
        asks_again: reading
            .asks_again
            .iter()
            .any(|condition| condition.holds(tool_call)),
        ..Request::default()
    };
    request.is_escalation = reading
        .escalation
        .as_ref()
        .is_some_and(|id| request.offers(id));
    if let Some(questions) = &reading.questions
        && questions.when.holds(tool_call)
    {
        if let Some(text) = &questions.text {
            request.action = Some(Action::Question(text.clone()));
        } else {
            let list = questions
                .list
                .as_ref()
                .and_then(|list| list.find(tool_call).pop());
            request = request.asking(flavor::questions(&list.unwrap_or_default()));
        }
    }
    Ok((request, terms))
}

fn option(option: &Value) -> Option<AgentOption> {
    let kind = match option["kind"].as_str()? {
        "allow_once" => Some(OptionKind::Once),
        "allow_always" => Some(OptionKind::Always),
        "reject_once" => Some(OptionKind::Reject),
        _ => None,
    };
    let name = option["name"].as_str().unwrap_or_default().to_owned();
    Some(AgentOption {
        id: option["optionId"].as_str()?.to_owned(),
        name,
        kind,
    })
}

impl Terms {
    /// The frame that gives `answer` to the request `id`.
    pub(crate) fn answer(&self, id: &Id, answer: &Answer, manifest: &Manifest) -> String {
        let result = match (answer, manifest.request.denial) {
            (Answer::No(No::Denied { words }), Denial::Error) => {
                return wire::bare_failure(id, words);
            }
            // The first word keeps the id from ever being a real one.
            (Answer::No(No::Denied { words }), Denial::Option) => {
                outcome(Some(&format!("Refused. {words}")))
            }
            (Answer::No(No::Denied { words }), _) => self.rejection(None, words, manifest),
            (Answer::No(No::Rejected { words, option }), _) => {
                self.rejection(option.as_deref(), words, manifest)
            }
            (Answer::No(No::Withdrawn { .. }), _) => outcome(None),
            (Answer::Yes(Yes::Once), _) => outcome(self.plain_yes(manifest)),
            (Answer::Yes(Yes::Option(option)), _) => outcome(Some(option)),
            (Answer::Yes(Yes::Answers(answers)), _) => self.with_answers(answers, manifest),
        };
        wire::success(id, &result)
    }

    /// Never chosen by position, and never "always". Among several, a person must pick.
    fn plain_yes<'a>(&'a self, manifest: &'a Manifest) -> Option<&'a str> {
        if !manifest.request.allow.is_empty() {
            return self.first_on_offer(&manifest.request.allow);
        }
        let mut once = self.of_kind(OptionKind::Once);
        match (once.next(), once.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    }

    fn with_answers(&self, answers: &[String], manifest: &Manifest) -> Value {
        let Some(yes) = self.plain_yes(manifest) else {
            return outcome(None);
        };
        let mut result = outcome(Some(yes));
        if let Some(place) = manifest
            .request
            .questions
            .as_ref()
            .and_then(|reading| reading.answers.as_ref())
        {
            let numbered = answers.iter().enumerate();
            let answers = numbered.map(|(index, answer)| (index.to_string(), answer.as_str()));
            place.set(&mut result, &answers.collect());
        }
        result
    }

    fn rejection(&self, picked: Option<&str>, words: &str, manifest: &Manifest) -> Value {
        let listed = self.first_on_offer(&manifest.request.reject);
        let mut result = outcome(
            picked
                .or(listed)
                .or(self.of_kind(OptionKind::Reject).next()),
        );
        if let Some(place) = &manifest.request.reason {
            place.set(&mut result, &words.into());
        }
        result
    }

    fn first_on_offer<'a>(&self, ids: &'a [String]) -> Option<&'a str> {
        ids.iter()
            .map(String::as_str)
            .find(|id| self.options.iter().any(|option| option.id == *id))
    }

    fn of_kind(&self, kind: OptionKind) -> impl Iterator<Item = &str> {
        let options = self
            .options
            .iter()
            .filter(move |option| option.kind == Some(kind));
        options.map(|option| option.id.as_str())
    }
}

/// With no option, the request is cancelled.
fn outcome(option: Option<&str>) -> Value {
    json!(RequestPermissionResponse::new(match option {
        Some(id) =>
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id.to_owned())),
        None => RequestPermissionOutcome::Cancelled,
    }))
}
