//! The lines of a transcript.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::facts::Fact;
use crate::core::{Decision, Settings, ShellReport};
use crate::flavor::{self, Flavor};
use crate::gate::{Effect, Event, HookId, HookMessage, Timer};
use crate::message::Ticket;
use crate::policy::{Opinion, Rules};
use crate::redact;
use crate::wire::{self, Frame, Refusal, Side};

pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    /// The format's version.
    pub(super) acp_gate_transcript: u32,
    pub(super) flavor: String,
    /// The flavor's manifest, if it is a user's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) manifest: Option<String>,
    pub(crate) settings: Settings,
    /// The rules that hold in every workspace. Each workspace's whole set is a [`Fact`].
    pub(crate) rules: Rules,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    // Events.
    FromEditor(Box<RawValue>),
    FromAgent(Box<RawValue>),
    Refused {
        from: Side,
        refusal: Refusal,
    },
    Opinion {
        ticket: Ticket,
        says: Opinion,
    },
    Timer(Timer),
    Shell(ShellReport),
    Hook(HookMessage),
    Trouble(String),
    Gone {
        side: Side,
        cause: String,
    },

    Fact(Fact),
    /// Text that was no frame. The gate never sees it.
    Noise {
        from: Side,
        text: String,
    },

    // Effects.
    /// The event's frame went on to this side, byte for byte.
    Forwarded(Side),
    ToEditor(Box<RawValue>),
    ToAgent(Box<RawValue>),
    ToHook {
        id: HookId,
        says: Value,
    },
    Check {
        ticket: Ticket,
        action: String,
    },
    Decision(Decision),
    Abort(String),
}

impl Header {
    pub(crate) fn flavor(&self) -> Result<Arc<Flavor>, String> {
        let Some(manifest) = &self.manifest else {
            return flavor::named(&self.flavor).map_err(|why| why.to_string());
        };
        let flavor = Flavor::parse(&self.flavor, manifest);
        flavor
            .map(Arc::new)
            .map_err(|why| format!("the recorded manifest: {why}"))
    }
}

impl Entry {
    pub(crate) fn of_event(event: &Event<'_>) -> Self {
        match event {
            Event::Frame(Side::Editor, frame) => Self::FromEditor(redacted(frame.text)),
            Event::Frame(Side::Agent, frame) => Self::FromAgent(redacted(frame.text)),
            Event::Refused(from, refusal) => Self::Refused {
                from: *from,
                refusal: refusal.clone(),
            },
            Event::Opinion(ticket, says) => Self::Opinion {
                ticket: *ticket,
                says: says.clone(),
            },
            Event::Timer(timer) => Self::Timer(*timer),
            Event::Shell(report) => Self::Shell(report.clone()),
            Event::Hook(message) => Self::Hook(message.clone()),
            Event::Trouble(notice) => Self::Trouble(notice.clone()),
            Event::Gone(side, cause) => Self::Gone {
                side: *side,
                cause: cause.clone(),
            },
        }
    }

    /// `None` for what only concerns the driver.
    pub(crate) fn of_effect(effect: &Effect, event: &Event<'_>) -> Option<Self> {
        Some(match (effect, event) {
            (Effect::Forward | Effect::Stream, Event::Frame(from, _)) => {
                Self::Forwarded(from.other())
            }
            (Effect::Send(Side::Editor, frame), _) => Self::ToEditor(redacted(frame)),
            (Effect::Send(Side::Agent, frame), _) => Self::ToAgent(redacted(frame)),
            (Effect::Check(ticket, evidence), _) => Self::Check {
                ticket: *ticket,
                action: evidence.action.clone(),
            },
            (Effect::Decided(decision), _) => Self::Decision(decision.clone()),
            (Effect::AnswerHook(id, says), _) => Self::ToHook {
                id: *id,
                says: says.clone(),
            },
            (Effect::Abort(why), _) => Self::Abort(why.clone()),
            _ => return None,
        })
    }

    /// `None` unless it is an event.
    pub(crate) fn event(&self) -> Option<Result<Event<'_>, String>> {
        let frame = |from, text| match Frame::parse(text) {
            Some(Ok(frame)) => Ok(Event::Frame(from, frame)),
            Some(Err(refusal)) => Ok(Event::Refused(from, refusal)),
            None => Err("this is not a JSON-RPC frame".to_owned()),
        };
        Some(match self {
            Self::FromEditor(text) => frame(Side::Editor, text.get()),
            Self::FromAgent(text) => frame(Side::Agent, text.get()),
            Self::Refused { from, refusal } => Ok(Event::Refused(*from, refusal.clone())),
            Self::Opinion { ticket, says } => Ok(Event::Opinion(*ticket, says.clone())),
            Self::Timer(timer) => Ok(Event::Timer(*timer)),
            Self::Shell(report) => Ok(Event::Shell(report.clone())),
            Self::Hook(message) => Ok(Event::Hook(message.clone())),
            Self::Trouble(notice) => Ok(Event::Trouble(notice.clone())),
            Self::Gone { side, cause } => Ok(Event::Gone(*side, cause.clone())),
            _ => return None,
        })
    }

    pub(super) fn holds_frame(&self) -> bool {
        matches!(
            self,
            Self::FromEditor(_) | Self::FromAgent(_) | Self::ToEditor(_) | Self::ToAgent(_)
        )
    }
}

/// The JSON without its secrets, and otherwise as it was spelt.
pub(super) fn redacted(json: &str) -> Box<RawValue> {
    let text = match wire::read(json) {
        Ok(mut value) => {
            if redact::json(&mut value) {
                wire::patch(json, &value)
            } else {
                json.into()
            }
        }
        // It repeats a key, so only its text can be searched.
        Err(_) => redact::text(json),
    };
    RawValue::from_string(text.into_owned()).unwrap_or_default()
}
