//! `session/update`: reading the agent's, and spelling the gate's own.

use std::borrow::Cow;

use agent_client_protocol::v1::schema::{ContentChunk, SessionUpdate};
use serde_json::{Value, json};

use super::call;
use super::method::{META, Method};
use crate::flavor::{Flavor, Manifest};
use crate::message::{CallPatch, CallUpdate, SessionId};
use crate::wire::{self, Frame, Members, Refusal};

/// An update whose parts are read only when they are asked for.
pub(crate) struct Update<'f> {
    pub(crate) kind: UpdateKind,
    frame: &'f Frame<'f>,
    /// The session's id as it is spelt: a slice of the frame.
    session: &'f str,
    members: Members<'f>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UpdateKind {
    /// A piece of streamed text.
    Chunk,
    Call {
        is_announcement: bool,
    },
    Subagent,
    /// A message between an agent and its subagent.
    SubagentMessage,
    Mode,
    Options,
    Commands,
    Other,
}

impl<'f> Update<'f> {
    pub(crate) fn parse(frame: &'f Frame<'f>) -> Result<Self, Refusal> {
        let parse = || {
            let params = Members::parse(frame.payload)?;
            let members = Members::parse(params.only("update")?)?;
            let kind = kind(&wire::text(members.only("sessionUpdate")?).unwrap_or_default());
            Some(Self {
                kind,
                frame,
                session: params.only("sessionId")?,
                members,
            })
        };
        parse().ok_or_else(|| frame.refusal("it does not name one session and one kind of update"))
    }

    pub(crate) fn session(&self) -> SessionId {
        SessionId(wire::text(self.session).unwrap_or_default().into_owned())
    }

    pub(crate) fn call(&self, manifest: &Manifest) -> Result<CallUpdate, Refusal> {
        let refusal = |error| self.frame.refusal(error);
        Ok(CallUpdate {
            session: self.session(),
            call: call::id(&self.members)
                .map_err(refusal)?
                .unwrap_or_default(),
            is_announcement: self.kind
                == UpdateKind::Call {
                    is_announcement: true,
                },
            patch: call::patch(&self.members, manifest).map_err(refusal)?,
        })
    }

    /// The subagent's session, and its folder.
    pub(crate) fn subagent(&self) -> Result<(SessionId, Option<String>), Refusal> {
        Ok((
            SessionId(self.text("sessionId")?.unwrap_or_default()),
            self.text("cwd")?,
        ))
    }

    pub(crate) fn mode(&self) -> Result<String, Refusal> {
        Ok(self
            .text("currentModeId")?
            .or(self.text("modeId")?)
            .unwrap_or_default())
    }

    /// The frame as an update of another session.
    pub(crate) fn moved_to(&self, session: &SessionId) -> String {
        self.frame
            .replace(self.session, &json!(session).to_string())
    }

    pub(crate) fn is_mode_echo(&self, manifest: &Manifest) -> bool {
        let payload = self.frame.payload;
        manifest
            .mode_echo
            .as_ref()
            .is_some_and(|echo| payload.contains(echo))
            && wire::read(payload).is_ok_and(|params| is_mode_echo(&params["update"], manifest))
    }

    fn text(&self, key: &str) -> Result<Option<String>, Refusal> {
        let text = self
            .members
            .text(key)
            .map_err(|error| self.frame.refusal(error))?;
        Ok(text.map(Cow::into_owned))
    }
}

fn kind(name: &str) -> UpdateKind {
    match name {
        "agent_message_chunk" | "agent_thought_chunk" | "user_message_chunk" => UpdateKind::Chunk,
        "tool_call" => UpdateKind::Call {
            is_announcement: true,
        },
        "tool_call_update" => UpdateKind::Call {
            is_announcement: false,
        },
        "subagent_update" => UpdateKind::Subagent,
        "session_message" | "session_message_chunk" => UpdateKind::SubagentMessage,
        "current_mode_update" => UpdateKind::Mode,
        "config_option_update" => UpdateKind::Options,
        "available_commands_update" => UpdateKind::Commands,
        _ => UpdateKind::Other,
    }
}

/// Gemini reports a change of its own mode as chat text.
pub(super) fn is_mode_echo(update: &Value, manifest: &Manifest) -> bool {
    let mode = manifest
        .mode_echo
        .as_ref()
        .and_then(|echo| message_text(update)?.strip_prefix(echo));
    mode.is_some_and(|mode| mode.chars().all(char::is_alphabetic))
}

pub(super) fn message_text(update: &Value) -> Option<&str> {
    if update["sessionUpdate"] == "agent_message_chunk" {
        update["content"]["text"].as_str()
    } else {
        None
    }
}

/// Whether an update or a block of a prompt is the gate's own words.
pub(super) fn is_notice(value: &Value) -> bool {
    value["_meta"][META]["notice"] == true
}

pub(super) fn as_notice(mut value: Value) -> Value {
    value["_meta"] = json!({META: {"notice": true}});
    value
}

/// The params of an [`UpdateKind::Options`] hold the list here.
pub(crate) fn options_holder(params: &mut Value) -> &mut Value {
    &mut params["update"]
}

/// Takes the refused slash commands out of an [`UpdateKind::Commands`], and puts `/gate` in.
pub(crate) fn edit_commands(params: &mut Value, flavor: &Flavor) {
    let Some(Value::Array(commands)) = params["update"].get_mut("availableCommands") else {
        return;
    };
    commands.retain(|command| {
        command["name"]
            .as_str()
            .is_some_and(|name| name != "gate" && !flavor.refuses_command(name))
    });
    commands.push(json!({
        "name": "gate",
        "description": "Show the permission mode and trust",
        "input": {"hint": "allow RULE | undo | trust | help"},
    }));
}

/// A frame with `/gate`, and with the commands in the params that the agent has `listed`.
pub(crate) fn commands(session: &SessionId, listed: Option<Value>, flavor: &Flavor) -> String {
    let none = || json!({"update": {"sessionUpdate": "available_commands_update", "availableCommands": []}});
    let mut params = listed.unwrap_or_else(none);
    edit_commands(&mut params, flavor);
    frame(session, params["update"].take())
}

/// A line of the gate's in the chat.
pub(crate) fn notice(session: &SessionId, text: &str) -> String {
    let chunk = ContentChunk::new(format!("\n\n**acp-gate:** {text}\n\n").into());
    frame(
        session,
        as_notice(json!(SessionUpdate::AgentMessageChunk(chunk))),
    )
}

pub(super) fn frame(session: &SessionId, update: Value) -> String {
    Method::Update.notification(&json!({"sessionId": session, "update": update}))
}

/// An update as the gate's own commands hear it when they stand in for an editor.
pub(crate) struct Heard(pub(crate) Value);

impl Heard {
    pub(crate) fn session(&self) -> &str {
        self.0["sessionId"].as_str().unwrap_or_default()
    }

    /// The text of a message chunk, and whether it is a notice of the gate's.
    pub(crate) fn text(&self) -> Option<(&str, bool)> {
        let update = &self.0["update"];
        Some((message_text(update)?, is_notice(update)))
    }

    /// What it says of a tool call, if it is about one.
    pub(crate) fn call(&self) -> Option<CallPatch> {
        let update = &self.0["update"];
        update["toolCallId"].as_str()?;
        call::read_plainly(update)
    }
}
