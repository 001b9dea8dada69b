//! The protocol's methods.

use serde_json::Value;

use crate::core::{OpenKind, PromptKind};
use crate::message::SessionId;
use crate::wire;

/// The key of the gate's own entries in any `_meta`.
pub(super) const META: &str = "acp-gate";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Method {
    // The editor's requests that the gate reads.
    Initialize,
    Open(OpenKind),
    /// Asks for the options that a session would have.
    Preview,
    Prompt(PromptKind),
    SetMode,
    SetOption,
    SetModel,
    Close,
    Delete,

    // The agent's requests that the gate decides.
    RequestPermission,
    ReadFile,
    WriteFile,
    RunCommand,
    /// Either side sends it. The editor's is harmless.
    McpMessage,

    // Notifications.
    Update,
    Cancel,
    CancelRequest,

    /// Harmless too, but what the agent opens for it is spared.
    Login,
    /// The rest of what the protocol lets an editor call.
    Harmless,
    /// Any other, such as an agent's own.
    Other,
}

const NAMES: [(&str, Method); 22] = [
    ("session/update", Method::Update),
    ("session/request_permission", Method::RequestPermission),
    ("fs/read_text_file", Method::ReadFile),
    ("fs/write_text_file", Method::WriteFile),
    ("terminal/create", Method::RunCommand),
    ("mcp/message", Method::McpMessage),
    ("authenticate", Method::Login),
    ("initialize", Method::Initialize),
    ("session/new", Method::Open(OpenKind::New)),
    ("session/load", Method::Open(OpenKind::Load)),
    ("session/resume", Method::Open(OpenKind::Resume)),
    ("session/fork", Method::Open(OpenKind::Fork)),
    ("session/options", Method::Preview),
    ("session/prompt", Method::Prompt(PromptKind::Turn)),
    (
        "_session/steering",
        Method::Prompt(PromptKind::Interjection),
    ),
    ("session/set_mode", Method::SetMode),
    ("session/set_config_option", Method::SetOption),
    ("session/set_model", Method::SetModel),
    ("session/close", Method::Close),
    ("session/delete", Method::Delete),
    ("session/cancel", Method::Cancel),
    ("$/cancel_request", Method::CancelRequest),
];

const HARMLESS: [&str; 10] = [
    "logout",
    "auth/status",
    "providers/list",
    "providers/set",
    "providers/disable",
    "session/list",
    "session/status",
    "session/set_title",
    "session/archive",
    "session/unarchive",
];

impl Method {
    pub(crate) fn named(name: &str) -> Self {
        match NAMES.iter().find(|(known, _)| *known == name) {
            Some((_, method)) => *method,
            None if HARMLESS.contains(&name) => Self::Harmless,
            None => Self::Other,
        }
    }

    /// The method of a frame that was read as a tree, if it is a call.
    pub(crate) fn of(frame: &Value) -> Option<Self> {
        frame["method"].as_str().map(Self::named)
    }

    pub(crate) fn is_read_from_editor(self) -> bool {
        use Method::{
            Close, Delete, Initialize, Open, Preview, Prompt, SetMode, SetModel, SetOption,
        };
        matches!(
            self,
            Initialize
                | Open(_)
                | Preview
                | Prompt(_)
                | SetMode
                | SetOption
                | SetModel
                | Close
                | Delete
        )
    }

    /// Whether the agent has the editor act with it.
    pub(crate) fn is_editor_call(self) -> bool {
        matches!(self, Self::ReadFile | Self::WriteFile | Self::RunCommand)
    }

    pub(crate) fn is_notification(self) -> bool {
        matches!(self, Self::Update | Self::Cancel | Self::CancelRequest)
    }

    pub(super) fn name(self) -> &'static str {
        NAMES
            .iter()
            .find(|(_, method)| *method == self)
            .map_or("", |(name, _)| name)
    }

    pub(super) fn with(self, params: Value) -> Outgoing {
        Outgoing {
            method: self.name(),
            params,
        }
    }

    pub(super) fn notification(self, params: &Value) -> String {
        wire::notification(self.name(), params)
    }
}

/// A request of the gate's own, which has no id yet.
pub(crate) struct Outgoing {
    pub(crate) method: &'static str,
    pub(crate) params: Value,
}

/// The session that `params` name; an empty id if they name none.
pub(crate) fn session_in(params: &Value) -> SessionId {
    SessionId(params["sessionId"].as_str().unwrap_or_default().into())
}
