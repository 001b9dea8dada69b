//! `session/request_permission` to the editor, and its answer.

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionRequest,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::layout::Layout;
use super::method::{META, Method, Outgoing};
use super::permission::Terms;
use super::{call, update};
use crate::core::{Choice, Offer, Question, Unanswered};
use crate::message::{CallPatch, Editor, OptionKind};
use crate::policy::{Mode, Row};

/// What a question says of itself in its `_meta`, for a program that stands in for an editor.
#[derive(Serialize, Deserialize)]
pub(crate) struct About {
    row: Row,
    pub(crate) reason: String,
    pub(crate) action: String,
    /// The rules that would have let it pass.
    pub(crate) rules: Option<Vec<String>>,
    /// The mode that would have let it pass.
    pub(crate) mode: Option<Mode>,
    /// It takes more than a yes or a no.
    pub(crate) needs_choice: bool,
}

impl About {
    pub(crate) fn in_meta(meta: &serde_json::Map<String, Value>) -> Option<Self> {
        Self::deserialize(meta.get(META)?).ok()
    }
}

/// What has to be said in the chat before the question, if anything.
pub(crate) fn preface(question: &Question, editor: Editor) -> Option<String> {
    let text = Layout { editor, question }.preface()?;
    Some(update::notice(&question.card.shown_in, &text))
}

pub(crate) fn request(question: &Question, terms: Option<&Terms>, editor: Editor) -> Outgoing {
    let mut call = Layout { editor, question }.tool_call();
    call["toolCallId"] = json!(question.card.call);
    if let Some(terms) = terms
        && terms.meta.is_object()
    {
        call["_meta"] = terms.meta.clone();
    }
    let about = About {
        row: question.ruling.row(),
        reason: question.ruling.reason(),
        action: question.action.clone(),
        rules: question.rules.clone(),
        mode: question.passing_mode,
        needs_choice: question.needs_choice(),
    };
    Method::RequestPermission.with(json!({
        "sessionId": question.card.shown_in,
        "toolCall": call,
        "options": options(&question.offers),
        "_meta": {META: about},
    }))
}

/// The ids are the kinds themselves, since avante takes no other id for a yes.
fn options(offers: &[Offer]) -> Vec<PermissionOption> {
    let mut options = Vec::new();
    for (index, offer) in offers.iter().enumerate() {
        let (name, kind) = match offer.kind {
            OptionKind::Once => ("allow_once", PermissionOptionKind::AllowOnce),
            OptionKind::Always => ("allow_always", PermissionOptionKind::AllowAlways),
            OptionKind::Reject => ("reject_once", PermissionOptionKind::RejectOnce),
        };
        let id = match offers[..index]
            .iter()
            .filter(|earlier| earlier.kind == offer.kind)
            .count()
        {
            0 => name.to_owned(),
            earlier => format!("{name}_{}", earlier + 1),
        };
        options.push(PermissionOption::new(id, &offer.name, kind));
    }
    options
}

pub(crate) fn choice(question: &Question, result: &Value) -> Choice {
    let outcome = &result["outcome"];
    let is_chosen = |option: &PermissionOption| outcome["optionId"] == *option.option_id.0;
    match options(&question.offers).iter().position(is_chosen) {
        Some(index) if outcome["outcome"] == "selected" => Choice::Offer {
            index,
            words: result["_meta"][META]["reason"].as_str().map(str::to_owned),
        },
        _ if outcome["outcome"] == "cancelled" => Choice::Cancelled,
        _ => Choice::Unanswered(Unanswered::NotAnOption),
    }
}

/// An editor's answer with `words` for the model, where it is no person who says no.
pub(crate) fn with_words(mut result: Value, words: Option<&str>) -> Value {
    result["_meta"] = json!({META: {"reason": words}});
    result
}

/// The call that a question shows, for a program that stands in for an editor.
pub(crate) fn shown_call(request: &RequestPermissionRequest) -> CallPatch {
    call::read_plainly(&json!(request.tool_call)).unwrap_or_default()
}
