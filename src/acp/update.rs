//! `session/update`: reading the agent's, and spelling the gate's own.

use std::borrow::Cow;

use agent_client_protocol::v1::schema::{ContentChunk, SessionUpdate};
use serde_json::{Value, json};

use super::call;
use super::method::{META, Method};
use crate::flavor::{Flavor, Manifest};
use crate::message::{CallPatch, CallUpdate, SessionId};
use crate::wire::{self, Cursor, Frame, Members, Refusal, fold_eq};

const UNCLEAR: &str = "it does not name one session and one kind of update";

/// An update whose parts are read only when they are asked for.
#[derive(Debug)]
pub(crate) struct Update<'f> {
    pub(crate) kind: UpdateKind,
    /// The whole frame.
    pub(crate) text: &'f str,
    /// The session's id and the kind as they are spelt: slices of the frame.
    session: &'f str,
    spelt_kind: &'f str,
    members: Members<'f>,
}

/// The two members of an update's params that the gate reads, where all peers agree on them.
struct UpdateParams<'f> {
    session: &'f str,
    members: Members<'f>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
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

impl<'f> UpdateParams<'f> {
    fn at(cursor: &mut Cursor<'f>) -> Option<Self> {
        let (mut session, mut members) = (None, None);
        cursor.object(|key, cursor| {
            match &*key {
                "sessionId" if session.is_none() => session = Some(cursor.value()?),
                "update" if members.is_none() => members = Some(Members::at(cursor)?),
                twin if fold_eq(twin, "sessionId") || fold_eq(twin, "update") => return None,
                _ => _ = cursor.value()?,
            }
            Some(())
        })?;
        Some(Self {
            session: session?,
            members: members?,
        })
    }
}

impl<'f> Update<'f> {
    /// Nearly all that an agent sends is an update, so each line is tried as one first. `None` for
    /// any other, and for an odd one, which is then read as a [`Frame`].
    pub(crate) fn in_line(line: &'f str) -> Option<Self> {
        Self::new(
            line,
            wire::params_of_notification(line, Method::Update.name(), UpdateParams::at)?,
        )
    }

    pub(crate) fn in_frame(frame: &Frame<'f>) -> Result<Self, Refusal> {
        Cursor::whole(frame.payload, UpdateParams::at)
            .and_then(|params| Self::new(frame.text, params))
            .ok_or_else(|| frame.refusal(UNCLEAR))
    }

    fn new(text: &'f str, UpdateParams { session, members }: UpdateParams<'f>) -> Option<Self> {
        let spelt_kind = members.only("sessionUpdate")?;
        Some(Self {
            kind: kind(&wire::text(spelt_kind).unwrap_or_default()),
            text,
            session,
            spelt_kind,
            members,
        })
    }

    /// All of its params, as a tree.
    pub(crate) fn params(&self) -> Result<Value, Refusal> {
        let mut frame = wire::read(self.text).map_err(refusal)?;
        Ok(frame["params"].take())
    }

    /// The frame with other params. Borrowed if nothing changes.
    pub(crate) fn with(&self, params: &Value) -> Cow<'f, str> {
        match Frame::parse(self.text) {
            Some(Ok(frame)) => frame.with(params),
            _ => self.text.into(),
        }
    }

    /// The values that say whose update it is and of what kind, as slices of the frame.
    pub(crate) fn heading(&self) -> [&'f str; 2] {
        [self.session, self.spelt_kind]
    }

    pub(crate) fn session(&self) -> SessionId {
        SessionId(wire::text(self.session).unwrap_or_default().into())
    }

    pub(crate) fn call(&self, manifest: &Manifest) -> Result<CallUpdate, Refusal> {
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
            SessionId(self.text("sessionId")?.unwrap_or_default().into()),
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
        wire::splice(self.text, self.session, &json!(session).to_string())
    }

    pub(crate) fn is_mode_echo(&self, manifest: &Manifest) -> bool {
        manifest
            .mode_echo
            .as_ref()
            .is_some_and(|echo| self.text.contains(echo))
            && self
                .params()
                .is_ok_and(|params| is_mode_echo(&params["update"], manifest))
    }

    fn text(&self, key: &str) -> Result<Option<String>, Refusal> {
        let text = self.members.text(key).map_err(refusal)?;
        Ok(text.map(Cow::into_owned))
    }
}

fn refusal(why: serde_json::Error) -> Refusal {
    Refusal {
        why: why.to_string(),
        id: None,
        is_call: true,
        oversized: false,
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
        let mut call = self.0["update"].clone();
        call["toolCallId"].as_str()?;
        // Of an update, the output at the call's end would be left unread.
        call.as_object_mut()?.remove("sessionUpdate");
        call::read_plainly(&call)
    }
}
