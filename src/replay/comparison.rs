//! What must be the same for an effect to count as the recorded one, and how a difference is told.

use std::fmt;

use serde_json::Value;

use crate::acp::{Substance, recorded};
use crate::core::{Decider, Decision};
use crate::policy::Verdict;
use crate::transcript::Entry;
use crate::wire::{self, Side};
use crate::{redact, text};

const MISSING_META: &str = "the flavor's `initialize` `_meta`; without it the agent denies in \
    silence what its classifier holds";
const MISSING_HOOK: &str = "the flavor's permission disposition hook; without it a held call is \
    taken for an ordinary one";

#[derive(Debug)]
pub(super) enum Comparable<'a> {
    /// The substance of a frame that went out, whether it was changed or not.
    Frame(Side, Value),
    /// Whether a hook let its call go on.
    Hook(bool),
    Check,
    Decision(&'a Decision),
    Abort,
}

impl<'a> Comparable<'a> {
    /// `None` for an effect that is all presentation.
    pub(super) fn of(effect: &'a Entry, event: &Entry, substance: &Substance) -> Option<Self> {
        let (to, text) = match (effect, event) {
            (Entry::Forwarded(to), Entry::FromEditor(frame) | Entry::FromAgent(frame)) => {
                (*to, frame.get())
            }
            (Entry::Forwarded(to), _) => (*to, ""),
            (Entry::ToEditor(frame), _) => (Side::Editor, frame.get()),
            (Entry::ToAgent(frame), _) => (Side::Agent, frame.get()),
            (Entry::ToHook { says, .. }, _) => return Some(Self::Hook(substance.lets_go_on(says))),
            (Entry::Check { .. }, _) => return Some(Self::Check),
            (Entry::Decision(decision), _) => return Some(Self::Decision(decision)),
            (Entry::Abort(_), _) => return Some(Self::Abort),
            _ => return None,
        };
        let frame = wire::read(text).unwrap_or_default();
        let frame = match to {
            Side::Editor => substance.for_editor(frame)?,
            Side::Agent => substance.for_agent(frame),
        };
        Some(Self::Frame(to, frame))
    }

    fn frame(&self) -> Option<(Side, &Value)> {
        match self {
            Self::Frame(to, frame) => Some((*to, frame)),
            _ => None,
        }
    }
}

/// The recorded one stands on the left.
impl PartialEq for Comparable<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Decision(a), Self::Decision(b)) => {
                let has_moved = a.verdict == Verdict::Ask && b.row.may_take_over_from(a.row);
                // An older gate took a refusal with nobody there for a person's.
                let is_same_decider =
                    a.by == b.by || (a.by, b.by) == (Decider::Person, Decider::Unattended);
                (a.verdict, a.mode) == (b.verdict, b.mode)
                    && is_same_decider
                    && (a.row == b.row || has_moved)
                    && is_same_action(&a.action, &b.action)
            }
            (Self::Hook(a), Self::Hook(b)) => a == b,
            (Self::Check, Self::Check) | (Self::Abort, Self::Abort) => true,
            _ => self
                .frame()
                .is_some_and(|frame| Some(frame) == other.frame()),
        }
    }
}

/// A recording redacts a frame and the decision on it separately, and may hide more in one than in
/// the other.
fn is_same_action(a: &str, b: &str) -> bool {
    let fits = |redacted: &str, other: &str| {
        redacted.contains(redact::MARK)
            && crate::wildcard::matches_wildcard(&redacted.replace(redact::MARK, "*"), other)
    };
    a == b || fits(a, b) || fits(b, a) || redact::text(a) == redact::text(b)
}

impl fmt::Display for Comparable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decision(decision) => {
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
            Self::Frame(_, Value::Null) => f.write_str("a forwarded frame"),
            Self::Frame(to, frame) => match frame["method"].as_str() {
                Some(method) if frame["id"].is_null() => {
                    write!(f, "the notification {} to the {to}", text::code(method))
                }
                Some(method) => write!(f, "the request {} to the {to}", text::code(method)),
                None => write!(f, "the answer to request {} of the {to}", frame["id"]),
            },
            Self::Hook(true) => f.write_str("a yes to the hook"),
            Self::Hook(false) => f.write_str("a no to the hook"),
            Self::Check => f.write_str("a question to the checker"),
            Self::Abort => f.write_str("a refusal to front this agent"),
        }
    }
}

pub(super) fn difference(
    expected: Option<&Comparable<'_>>,
    actual: Option<&Comparable<'_>>,
) -> String {
    let mut was = expected.map_or("nothing more".into(), ToString::to_string);
    let mut is = actual.map_or(
        "nothing; what the recording expects does not come".into(),
        ToString::to_string,
    );
    let mut missing = None;
    match (expected, actual) {
        (Some(Comparable::Frame(to, old)), Some(Comparable::Frame(now_to, new)))
            if to == now_to && old["method"] == new["method"] =>
        {
            if let Some((path, old, new)) = first_difference(old, new, String::new()) {
                was += &format!(" with {path} = {old}");
                is += &format!(" with {path} = {new}");
            }
            if recorded::initialize_meta(old) != recorded::initialize_meta(new) {
                missing = Some(MISSING_META);
            }
        }
        (Some(Comparable::Decision(old)), Some(Comparable::Decision(new)))
            if old.is_held_by_classifier()
                && !new.is_held_by_classifier()
                && new.verdict != Verdict::Deny =>
        {
            missing = Some(MISSING_HOOK);
        }
        _ => {}
    }
    let missing = missing
        .map(|layer| format!("\n  missing:  {layer}"))
        .unwrap_or_default();
    format!("the gate differs from the recording\n  expected: {was}\n  actual:   {is}{missing}")
}

fn first_difference(was: &Value, is: &Value, path: String) -> Option<(String, String, String)> {
    let show = |value: &Value| text::one_line(&text::clip(&value.to_string(), 200)).into_owned();
    match (was, is) {
        _ if was == is => None,
        (Value::Object(a), Value::Object(b)) => a.keys().chain(b.keys()).find_map(|key| {
            first_difference(
                &was[key],
                &is[key],
                format!("{path}.{}", text::one_line(key)),
            )
        }),
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => (0..a.len())
            .find_map(|index| first_difference(&a[index], &b[index], format!("{path}[{index}]"))),
        _ => Some((path, show(was), show(is))),
    }
}
