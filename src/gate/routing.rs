//! Sends each frame to the code that has a reason to look at it. All else passes untouched.

use serde_json::Value;

use super::ledger::{MAX_OPEN, Open, Purpose};
use super::prompt::Message;
use super::{Effect, Gate};
use crate::text::code;
use crate::wire::{self, Body, Fault, Frame, Id, Refusal, Side};

/// The editor's requests that the gate reads.
const READ_FROM_EDITOR: &[&str] = &[
    "initialize",
    "session/new",
    "session/load",
    "session/resume",
    "session/fork",
    "session/options",
    "session/prompt",
    "_session/steering",
    "session/set_mode",
    "session/set_config_option",
    "session/set_model",
    "session/close",
    "session/delete",
];

/// The rest of the protocol, for agents whose own methods are let through by list only.
const PASSED_FROM_EDITOR: &[&str] = &[
    "authenticate",
    "logout",
    "auth/status",
    "mcp/message",
    "providers/list",
    "providers/set",
    "providers/disable",
    "session/list",
    "session/status",
    "session/set_title",
    "session/archive",
    "session/unarchive",
];

const EDITOR_CALLS: &[&str] = &["fs/read_text_file", "fs/write_text_file", "terminal/create"];

/// An answer's result, or the message of its error.
pub(super) type Outcome = Result<Value, String>;

impl Gate {
    pub(super) fn on_frame(&mut self, from: Side, frame: &Frame<'_>) {
        let handled = match (&frame.body, &frame.id) {
            (Body::Call(method), None) => self.on_notification(from, method, frame),
            (Body::Call(method), Some(id)) => self.on_request(from, id, method, frame),
            (Body::Result | Body::Error, _) => self.on_answer(from, frame),
        };
        if let Err(refusal) = handled {
            self.on_refusal(from, &refusal);
        }
    }

    fn is_decided(&self, method: &str) -> bool {
        method == "session/request_permission" || self.profile.decided_methods.contains(&method)
    }

    fn is_side_door(&self, method: &str) -> bool {
        self.profile
            .editor_methods
            .is_some_and(|own| !own.contains(&method) && !PASSED_FROM_EDITOR.contains(&method))
    }

    fn on_notification(
        &mut self,
        from: Side,
        method: &str,
        frame: &Frame<'_>,
    ) -> Result<(), Refusal> {
        match (from, method) {
            (Side::Agent, "session/update") => self.on_update(frame)?,
            (Side::Editor, "session/cancel") => self.on_cancel(&frame.read()?),
            (_, "$/cancel_request") => self.on_cancel_request(from, frame, frame.read()?),
            // Some peers would carry these out all the same.
            (Side::Agent, _) if self.is_decided(method) || EDITOR_CALLS.contains(&method) => {
                return Err(frame.refusal(format!("`{method}` has no id")));
            }
            (Side::Editor, _)
                if READ_FROM_EDITOR.contains(&method) || self.is_side_door(method) =>
            {
                return Err(frame.refusal(format!(
                    "{} is not passed on as a notification",
                    code(method)
                )));
            }
            _ => {
                let is_notice = |(name, word)| {
                    from == Side::Agent && method == name && frame.payload.contains(word)
                };
                if self.profile.subagent_notice.is_some_and(is_notice)
                    && let Some((parent, child)) = self.flavor.subagent(&frame.read()?)
                {
                    self.adopt(&parent, child, None, false);
                }
                self.effects.push(Effect::Forward);
            }
        }
        Ok(())
    }

    fn on_request(
        &mut self,
        from: Side,
        id: &Id,
        method: &str,
        frame: &Frame<'_>,
    ) -> Result<(), Refusal> {
        let is_held = from == Side::Agent && self.held.values().any(|held| held.id == *id);
        if is_held
            || self.known_as(from.other(), id).is_some()
            || (from == Side::Editor && self.parked_in(id).is_some())
        {
            return Err(frame.refusal("its id belongs to a request that is still open".into()));
        }
        if self.ledgers.of(from.other()).len() + self.held.len() >= MAX_OPEN {
            return Err(frame.refusal(format!("{MAX_OPEN} requests are open already")));
        }
        match (from, method) {
            (Side::Agent, _) if self.is_decided(method) => {
                let request = self.flavor.request(method, &frame.read()?);
                self.hold(id, request, None);
            }
            (Side::Agent, _) if EDITOR_CALLS.contains(&method) => {
                self.on_editor_call(id, method, frame)?
            }
            (_, "session/update" | "session/cancel" | "$/cancel_request") => {
                return Err(frame.refusal(format!("`{method}` takes no id")));
            }
            (Side::Editor, _) if READ_FROM_EDITOR.contains(&method) => {
                let params = Some(frame.read()?).filter(Value::is_object);
                let params =
                    params.ok_or_else(|| frame.refusal("its params are not an object".into()))?;
                if let Err(why) = self.on_editor_request(id, method, frame, params) {
                    self.fail(Side::Editor, id, Fault::Refused, &why);
                }
            }
            (Side::Editor, _) if self.is_side_door(method) => {
                let why = format!(
                    "{} is not passed on, since it could act or raise the mode unasked",
                    code(method)
                );
                self.fail(Side::Editor, id, Fault::NoSuchMethod, &why);
            }
            _ => self.pass_request(from.other(), id, frame.text.into(), Purpose::Relay),
        }
        Ok(())
    }

    fn on_editor_request(
        &mut self,
        id: &Id,
        method: &str,
        frame: &Frame<'_>,
        params: Value,
    ) -> Result<(), String> {
        let session = params["sessionId"].as_str().unwrap_or_default().to_owned();
        let purpose = match method {
            "initialize" => {
                self.on_initialize(id, frame, params);
                return Ok(());
            }
            "session/prompt" => return self.on_prompt(id, Message::Prompt, frame, params),
            "_session/steering" => return self.on_prompt(id, Message::Interjection, frame, params),
            "session/set_mode" => return self.on_set_mode(id, &session, &params["modeId"]),
            "session/set_config_option" => return self.on_set_option(id, session, frame, &params),
            "session/set_model" => Purpose::SetModel {
                session,
                model: params["modelId"].clone(),
                as_option: false,
            },
            "session/options" => Purpose::Options(params),
            "session/close" | "session/delete" => {
                self.stop_if_busy(&session);
                Purpose::Close {
                    session,
                    delete: method == "session/delete",
                }
            }
            _ => return self.on_open(id, method, frame, params),
        };
        self.pass_request(Side::Agent, id, frame.text.into(), purpose);
        Ok(())
    }

    fn on_answer(&mut self, from: Side, frame: &Frame<'_>) -> Result<(), Refusal> {
        let Some(open) = frame
            .id
            .as_ref()
            .and_then(|id| self.ledgers.of(from).get(id))
        else {
            // A late answer to something withdrawn, or one that nobody asked for.
            tracing::debug!(%from, "dropped an answer to no open request");
            return Ok(());
        };
        let turn = if let Purpose::Prompt(session) = &open.purpose {
            Some(session.clone())
        } else {
            None
        };
        let outcome = match (&frame.body, &open.purpose) {
            (Body::Error, _) => Err(frame.read()?["message"]
                .as_str()
                .unwrap_or("an error")
                .to_owned()),
            (_, Purpose::Relay | Purpose::PlanFile(_) | Purpose::Prompt(_)) => Ok(Value::Null),
            _ => Ok(frame.read()?),
        };
        if turn
            .zip(frame.id.as_ref())
            .is_some_and(|(session, id)| self.resume_turn(&session, id, frame))
        {
            return Ok(());
        }
        if let Some(open) = frame
            .id
            .as_ref()
            .and_then(|id| self.ledgers.of(from).shift_remove(id))
        {
            self.conclude(from, open, outcome, Some(frame));
        }
        Ok(())
    }

    /// Ends an open request. Without a `frame`, the answer is the gate's own error.
    pub(super) fn conclude(
        &mut self,
        from: Side,
        open: Open,
        outcome: Outcome,
        frame: Option<&Frame<'_>>,
    ) {
        let Open { origin, purpose } = open;
        if let (Purpose::PlanFile(access), Some(origin), Err(_)) = (&purpose, &origin, &outcome)
            && frame.is_some()
            && let Some(result) = self.serve_plan_file(access)
        {
            return self.reply(Side::Agent, origin, &result);
        }
        let opens_session = matches!(purpose, Purpose::Open(_));
        // `Ok(None)` passes the answer on as it is.
        let edited: Result<Option<Value>, String> = match (purpose, outcome.clone()) {
            (Purpose::Ask(ticket), outcome) => return self.on_asked(ticket, outcome, frame),
            (Purpose::Steer(session, step), outcome) => {
                return self.on_steered(&session, step, outcome);
            }
            (Purpose::Prompt(session), _) => {
                self.on_turn_ended(&session);
                Ok(None)
            }
            (Purpose::Open(opening), outcome) => self.on_opened(*opening, outcome),
            (Purpose::Relay | Purpose::PlanFile(_), _) | (_, Err(_)) => Ok(None),
            (Purpose::Interjection(session), Ok(result)) => {
                self.on_interjected(&session, &result);
                Ok(None)
            }
            (Purpose::Initialize, Ok(result)) => self.on_initialized(result).map(Some),
            (Purpose::Options(params), Ok(result)) => self.on_options(&params, result).map(Some),
            (Purpose::SetOption(session), Ok(result)) => Ok(self.on_option_set(&session, result)),
            (
                Purpose::SetModel {
                    session,
                    model,
                    as_option,
                },
                Ok(_),
            ) => Ok(self.on_model_set(&session, model, as_option)),
            (Purpose::Close { session, delete }, Ok(_)) => {
                self.on_closed(&session, delete);
                Ok(None)
            }
        };
        let (to, Some(origin)) = (from.other(), origin) else {
            return;
        };
        match (edited, frame) {
            (Err(why), _) => self.fail(to, &origin, Fault::Broken, &why),
            (Ok(_), None) => self.fail(
                to,
                &origin,
                Fault::Broken,
                &outcome.err().unwrap_or_default(),
            ),
            (Ok(result), Some(frame)) => {
                let text = result.map_or(frame.text.into(), |result| frame.with(&result));
                // The request went out under an id of the gate's own.
                if frame.id.as_ref() != Some(&origin) {
                    self.send(to, Frame::renamed(&text, &origin));
                } else {
                    self.pass(to, text);
                }
            }
        }
        if opens_session {
            self.steer();
        }
    }

    pub(super) fn on_refusal(&mut self, from: Side, refusal: &Refusal) {
        let why = format!("a frame from the {from} was not passed on: {}", refusal.why);
        tracing::debug!("{why}");
        match (&refusal.id, refusal.is_call) {
            (Some(id), true) => {
                // A hook takes an error for a yes, and this may have been one.
                if from == Side::Agent && !self.profile.decided_methods.is_empty() {
                    self.stop_all();
                }
                self.fail(from, id, Fault::Unreadable, &why);
            }
            (Some(id), false) => {
                if let Some(open) = self.ledgers.of(from).shift_remove(id) {
                    self.conclude(from, open, Err(why.clone()), None);
                }
            }
            (None, true) if refusal.oversized && from == Side::Editor => {
                self.send(from, wire::failure(None, Fault::Unreadable, &why));
            }
            (None, _) => {}
        }
        if refusal.oversized && (from == Side::Agent || refusal.id.is_none()) {
            self.stop_all();
            self.fail_all_open_at(from, &why);
        }
    }

    pub(super) fn fail_all_open_at(&mut self, side: Side, why: &str) {
        for (_, open) in std::mem::take(self.ledgers.of(side)) {
            self.conclude(side, open, Err(why.to_owned()), None);
        }
    }
}
