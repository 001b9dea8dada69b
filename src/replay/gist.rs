//! What must be the same for an effect to count as the recorded one.
//!
//! Wording is left out, so that a recording still replays after a later release has rephrased a message.

use std::fmt;

use serde_json::Value;

use crate::gate::{Decision, META};
use crate::text;
use crate::transcript::Entry;
use crate::wire::{self, Side};

const WORDING: [&str; 10] = [
    "message",
    "details",
    "systemMessage",
    "followup_message",
    "description",
    "name",
    "title",
    "reason",
    "text",
    "hint",
];

#[derive(Debug)]
pub(super) enum Gist<'a> {
    Forwarded(Side, &'a Entry),
    Sent(Side, Value),
    Check,
    Decision(&'a Decision),
    Abort,
}

impl<'a> Gist<'a> {
    /// `None` for a notice, which is all wording.
    pub(super) fn within(effect: &'a Entry, event: &'a Entry) -> Option<Self> {
        let sent = |to, text| {
            let mut frame = wire::read(text).unwrap_or_default();
            let is_notice = frame["params"]["update"]["_meta"][META]["notice"] == true;
            strip_wording(&mut frame);
            (!is_notice).then_some(Self::Sent(to, frame))
        };
        match effect {
            Entry::Forwarded(to) => Some(Self::Forwarded(*to, event)),
            Entry::ToEditor(frame) => sent(Side::Editor, frame.get()),
            Entry::ToAgent(frame) => sent(Side::Agent, frame.get()),
            Entry::Check { .. } => Some(Self::Check),
            Entry::Decision(decision) => Some(Self::Decision(decision)),
            Entry::Abort(_) => Some(Self::Abort),
            _ => None,
        }
    }

    /// The frame that went out, whether it was changed or not.
    fn frame(&self) -> Option<(Side, Value)> {
        match self {
            Self::Sent(to, frame) => Some((*to, frame.clone())),
            Self::Forwarded(to, Entry::FromEditor(frame) | Entry::FromAgent(frame)) => {
                let mut frame = wire::read(frame.get()).ok()?;
                strip_wording(&mut frame);
                Some((*to, frame))
            }
            _ => None,
        }
    }
}

impl PartialEq for Gist<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Forwarded(a, _), Self::Forwarded(b, _)) => a == b,
            (Self::Decision(a), Self::Decision(b)) => {
                (a.verdict, a.row, a.by, a.mode) == (b.verdict, b.row, b.by, b.mode)
            }
            (Self::Check, Self::Check) | (Self::Abort, Self::Abort) => true,
            _ => self.frame().is_some_and(|frame| Some(frame) == other.frame()),
        }
    }
}

impl fmt::Display for Gist<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.frame()) {
            (Self::Decision(decision), _) => {
                let action = text::code(&decision.action);
                write!(
                    f,
                    "{action} {} by row {} in {}: {}",
                    decision.outcome(),
                    decision.row,
                    decision.mode,
                    text::one_line(&decision.reason)
                )
            }
            (_, Some((to, frame))) => match frame["method"].as_str() {
                Some(method) if frame["id"].is_null() => {
                    write!(f, "the notification {} to the {to}", text::code(method))
                }
                Some(method) => write!(f, "the request {} to the {to}", text::code(method)),
                None => write!(f, "the answer to request {} of the {to}", frame["id"]),
            },
            (Self::Check, _) => f.write_str("a question to the checker"),
            (Self::Abort, _) => f.write_str("a refusal to front this agent"),
            _ => f.write_str("a forwarded frame"),
        }
    }
}

pub(super) fn difference(expected: Option<&Gist<'_>>, actual: Option<&Gist<'_>>) -> String {
    let frames = expected.and_then(Gist::frame).zip(actual.and_then(Gist::frame));
    let alike =
        frames.as_ref().filter(|((to, was), (now_to, is))| to == now_to && was["method"] == is["method"]);
    let detail = alike.and_then(|((_, was), (_, is))| first_difference(was, is, String::new()));
    let (at_expected, at_actual) = detail
        .map(|(path, was, is)| (format!(" with {path} = {was}"), format!(" with {path} = {is}")))
        .unwrap_or_default();
    let cause = match (expected, actual) {
        _ if alike.is_some_and(|((_, was), (_, is))| {
            was["method"] == "initialize" && was["params"]["_meta"] != is["params"]["_meta"]
        }) =>
        {
            "\n  missing:  the flavor's `initialize` `_meta`; without it the agent denies in silence what its classifier holds"
        }
        (Some(Gist::Decision(was)), Some(Gist::Decision(is))) if was.row == 5 && is.row > 5 => {
            "\n  missing:  the flavor's permission disposition hook; without it a held call is taken for an ordinary one"
        }
        _ => "",
    };
    let expected = expected.map_or("nothing more".into(), ToString::to_string);
    let actual =
        actual.map_or("nothing; what the recording expects does not come".into(), ToString::to_string);
    format!(
        "the gate differs from the recording\n  expected: {expected}{at_expected}\n  actual:   {actual}{at_actual}{cause}"
    )
}

fn first_difference(was: &Value, is: &Value, path: String) -> Option<(String, String, String)> {
    let show = |value: &Value| text::one_line(&text::clip(&value.to_string(), 200)).into_owned();
    match (was, is) {
        _ if was == is => None,
        (Value::Object(a), Value::Object(b)) => a
            .keys()
            .chain(b.keys())
            .find_map(|key| first_difference(&was[key], &is[key], format!("{path}.{}", text::one_line(key)))),
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            (0..a.len()).find_map(|index| first_difference(&a[index], &b[index], format!("{path}[{index}]")))
        }
        _ => Some((path, show(was), show(is))),
    }
}

fn strip_wording(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(strip_wording),
        Value::Object(members) => {
            members.retain(|key, member| {
                !(WORDING.contains(&key.as_str()) && member.is_string()) && key != META
            });
            members.values_mut().for_each(strip_wording);
        }
        _ => {}
    }
}
