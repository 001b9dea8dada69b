//! A request of the agent's that the gate must answer, and the answers that it can give.

use std::time::Duration;

use agent_client_protocol::v1::schema::{
    RequestPermissionOutcome, RequestPermissionResponse, SelectedPermissionOutcome,
};
use serde_json::Value;

use crate::policy::Action;
use crate::wire::items;

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) session: String,
    pub(crate) form: Form,
    /// What it says about its tool call, in the shape of an update.
    pub(crate) call: Value,
    pub(crate) folder: Option<String>,
    /// Set where the request itself, not its tool call, says what is asked.
    pub(crate) action: Option<Action>,
    pub(crate) choices: Vec<Choice>,
    /// Put to the person one after the other.
    pub(crate) questions: Vec<Question>,
    /// Another request for the same call may follow, which the answer to this one settles.
    pub(crate) is_prelude: bool,
    /// After this long the agent goes on without an answer.
    pub(crate) deadline: Option<Duration>,
    /// The agent's own word for the level that it is at.
    pub(crate) level: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Form {
    #[default]
    Permission,
    /// A call before each tool. Anything but a clear denial may let the tool run.
    Hook,
    /// A dialog of the agent's own, which no editor knows.
    Dialog,
    /// An `fs/*` or `terminal/*` call, which the editor carries out once it is passed on.
    EditorCall,
}

/// One of the options in a permission request.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) kind: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Question {
    pub(crate) text: String,
    pub(crate) answers: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Answer {
    Allow,
    /// The person picked this one of the agent's own options.
    Chosen(String),
    /// One answer for each question.
    Answers(Vec<String>),
    /// The person said no. Each of these two holds words for the model.
    Reject(String),
    /// The gate said no.
    Deny(String),
    Cancel,
}

impl Request {
    pub(super) fn permission(params: &Value) -> Self {
        let choice = |option: &Value| {
            let text = |key: &str| option[key].as_str().map(str::to_owned);
            Some(Choice {
                id: text("optionId")?,
                name: text("name").unwrap_or_default(),
                kind: text("kind")?,
            })
        };
        let choices = items(&params["options"])
            .iter()
            .filter_map(choice)
            .collect();
        Self {
            choices,
            ..Self::about(params, Form::Permission, params["toolCall"].clone())
        }
    }

    pub(crate) fn about(params: &Value, form: Form, call: Value) -> Self {
        Self {
            session: params["sessionId"].as_str().unwrap_or_default().to_owned(),
            form,
            call,
            ..Self::default()
        }
    }

    /// Takes `[{question, options: [{label}]}]`, the shape that several agents share.
    pub(super) fn asking(self, questions: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let question = |entry: &Value| Question {
            text: text(&entry["question"]),
            answers: items(&entry["options"])
                .iter()
                .map(|option| text(&option["label"]))
                .collect(),
        };
        let questions: Vec<Question> = items(questions).iter().map(question).collect();
        let first = questions
            .first()
            .map(|question| question.text.clone())
            .unwrap_or_default();
        Self {
            action: Some(Action::Question(first)),
            questions,
            ..self
        }
    }

    /// Never chooses by position, and never "always". If there are several ways to say yes, a person must pick.
    pub(super) fn outcome(&self, answer: &Answer) -> Option<Value> {
        let of_kind = |kind: &'static str| {
            self.choices
                .iter()
                .filter(move |choice| choice.kind == kind)
        };
        match answer {
            Answer::Allow | Answer::Answers(_) => {
                match of_kind("allow_once").collect::<Vec<_>>()[..] {
                    [only] => Some(selected(&only.id)),
                    _ => None,
                }
            }
            Answer::Chosen(id) => Some(selected(id)),
            Answer::Reject(_) | Answer::Deny(_) => Some(
                of_kind("reject_once")
                    .next()
                    .map_or_else(cancelled, |choice| selected(&choice.id)),
            ),
            Answer::Cancel => Some(cancelled()),
        }
    }

    /// As [`Self::outcome`], for an agent whose ids are known: yes is the first of `ids` on offer, or nothing.
    pub(super) fn outcome_by_id(&self, answer: &Answer, ids: &[&str]) -> Option<Value> {
        match answer {
            Answer::Allow | Answer::Answers(_) => {
                ids.iter().find(|id| self.offers(id)).map(|id| selected(id))
            }
            _ => self.outcome(answer),
        }
    }

    pub(crate) fn offers(&self, id: &str) -> bool {
        self.choices.iter().any(|choice| choice.id == id)
    }
}

pub(super) fn selected(id: &str) -> Value {
    response(RequestPermissionOutcome::Selected(
        SelectedPermissionOutcome::new(id.to_owned()),
    ))
}

fn cancelled() -> Value {
    response(RequestPermissionOutcome::Cancelled)
}

fn response(outcome: RequestPermissionOutcome) -> Value {
    serde_json::json!(RequestPermissionResponse::new(outcome))
}
