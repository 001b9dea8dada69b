//! The lines of a transcript.

use std::io::{self, Write};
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
use crate::wire::{Frame, Refusal, Side};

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
    /// `None` for a frame, which is written without being copied.
    pub(super) fn of_event(event: &Event<'_>) -> Option<Self> {
        Some(match event {
            Event::Frame(..) | Event::Update(_) => return None,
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
        })
    }

    /// `None` for what only concerns the driver.
    pub(crate) fn of_effect(effect: &Effect, event: &Event<'_>) -> Option<Self> {
        Some(match effect {
            Effect::Forward => Self::Forwarded(event.frame()?.0.other()),
            Effect::Send(Side::Editor, frame) => Self::ToEditor(redacted(frame)),
            Effect::Send(Side::Agent, frame) => Self::ToAgent(redacted(frame)),
            Effect::Check(ticket, evidence) => Self::Check {
                ticket: *ticket,
                action: evidence.action.clone(),
            },
            Effect::Decided(decision) => Self::Decision(decision.clone()),
            Effect::AnswerHook(id, says) => Self::ToHook {
                id: *id,
                says: says.clone(),
            },
            Effect::Abort(why) => Self::Abort(why.clone()),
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
            Self::FromAgent(text) => Event::update_in(Side::Agent, text.get())
                .map_or_else(|| frame(Side::Agent, text.get()), Ok),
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

    pub(super) fn write(&self, output: &mut impl Write) -> io::Result<()> {
        // Only a path that is not Unicode cannot be written. It then replays as unrecorded.
        let Ok(json) = serde_json::to_string(self) else {
            return Ok(());
        };
        match self {
            Self::Forwarded(_) | Self::ToEditor(_) | Self::ToAgent(_) => writeln!(output, "{json}"),
            _ => writeln!(output, "{}", redact::json(&json)),
        }
    }
}

fn redacted(frame: &str) -> Box<RawValue> {
    RawValue::from_string(redact::json(frame).into_owned()).unwrap_or_default()
}

/// The line of an [`Entry::FromEditor`] or an [`Entry::FromAgent`].
pub(super) fn write_frame(output: &mut impl Write, from: Side, frame: &str) -> io::Result<()> {
    let start = match from {
        Side::Editor => r#"{"from_editor":"#,
        Side::Agent => r#"{"from_agent":"#,
    };
    let pieces = [start, &redact::json(frame.trim_ascii()), "}\n"];
    pieces
        .iter()
        .try_for_each(|piece| output.write_all(piece.as_bytes()))
}
