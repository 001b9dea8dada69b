//! The seams for what a manifest cannot say.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files::{AgentFiles, Installation, RuleFiles};
use super::launch::{Launch, LaunchError};
use crate::message::{AgentQuestion, Answer, CallId, Channel, Level, Request, SessionId, ToolCall};
use crate::policy::{Action, Boundary, Browsing};

/// Holds a [`Relay`], and makes the gate's own program be that relay.
pub(crate) const RELAY_VARIABLE: &str = "ACP_GATE_RELAY";

/// In a launch's folder, for an agent that is told by file. It holds one [`Explanation`] a line.
pub(crate) const EXPLANATIONS_FILE: &str = "explanations.ndjson";

/// Beside it, for an agent with a relay. It holds one [`Confinement`] a line.
pub(crate) const CONFINEMENTS_FILE: &str = "confinements.ndjson";

/// Beside it, the folder of the gate's own sandbox.
pub(crate) const SANDBOX_FOLDER: &str = "sandbox";

/// Beside it, the functions of the user's shell. A confined command may read them.
pub(crate) const PROFILES_FOLDER: &str = "profiles";

/// The code that a manifest names. The defaults suit an agent that needs none.
pub(super) trait Code: Sync {
    /// Runs after the manifest's own `[launch]`.
    fn launch(&self, _launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        Ok(())
    }

    /// Those that its settings or its command name.
    fn more_rule_files(&self, _files: &AgentFiles, _on: &dyn Installation) -> Vec<RuleFiles> {
        Vec::new()
    }

    /// `None` leaves the call to the manifest.
    fn read(&self, _call: &ToolCall) -> Option<Action> {
        None
    }

    /// How a call whose tool has no name goes through folders.
    fn browsing(&self, _call: &ToolCall) -> Option<Browsing> {
        None
    }

    /// What a slash command may start with.
    fn command_prefixes(&self) -> &'static [char] {
        &['/']
    }

    fn extension(&self) -> Option<&dyn Extension> {
        None
    }

    fn classifier(&self) -> Option<Box<dyn Classifier>> {
        None
    }

    /// Whether a [`Relay`] stands inside the agent, and confines its commands.
    fn has_relay(&self) -> bool {
        false
    }
}

/// An agent's own methods that the gate must read. Such an agent has a hook that fails open.
pub(crate) trait Extension {
    /// Whether a call of `method` is a request for the gate to decide.
    fn is_request(&self, method: &str) -> bool;

    fn request(&self, method: &str, params: &Value) -> Request;

    /// The result that gives `answer` to such a request.
    fn result(&self, channel: Channel, questions: &[AgentQuestion], answer: &Answer) -> Value;

    /// The parent and the subagent, if this notification announces one.
    fn subagent(&self, method: &str, params: &str) -> Option<(SessionId, SessionId)>;
}

/// An agent's own classifier, which can serve as the checker. One value for each connection.
pub(crate) trait Classifier {
    /// The permission disposition hook: what a request has to do with the classifier. `level` is
    /// what [`Self::observe`] made of it.
    fn disposition(&self, channel: Channel, level: Level, involvement: Involvement) -> Disposition;

    /// Takes note of the level that a request reports. Returns the one that its call will meet.
    fn observe(&mut self, session: &SessionId, reported: Option<Level>) -> Level;

    /// The next step towards having it on, or off, in `session`.
    fn steer(&mut self, session: &SessionId, is_wanted: bool) -> Option<Order>;

    /// An [`Order::Reopen`] was answered.
    fn on_reopened(&mut self, session: &SessionId);

    fn on_opened(&mut self, session: &SessionId);

    fn on_closed(&mut self, session: &SessionId);
}

/// What the classifier has had to do with a call so far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Involvement {
    None,
    /// It is on in this session.
    Watching,
    /// The gate handed it this very call.
    Handed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Disposition {
    /// The classifier has no part in this request.
    Ordinary,
    /// It reviews the call next, if the gate lets that go on.
    WillReview,
    /// It would review the call, but is not on.
    Off,
    /// It held the call, which is why the agent asks.
    Held,
}

/// A step in turning a classifier on or off.
#[derive(Debug)]
pub(crate) enum Order {
    /// Resume the session as it was opened, with this flag set in its `_meta`.
    Reopen {
        flag: &'static str,
    },
    Notify {
        method: &'static str,
        params: Value,
    },
}

/// Why a call was denied, for the model.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Explanation {
    pub(crate) session: SessionId,
    pub(crate) call: CallId,
    pub(crate) text: String,
}

/// How far an allowed command may reach.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Confinement {
    pub(crate) call: CallId,
    /// Within the agent's own sandbox.
    pub(crate) boundary: Boundary,
    /// The gate has a sandbox of its own, and waits for the command there.
    #[serde(default)]
    pub(crate) meets_shim: bool,
    #[serde(default)]
    pub(crate) is_confined_by_gate: bool,
    /// The model may type into it, which the gate does not get to see.
    pub(crate) takes_input: bool,
    /// Those of its workspace, the session's folder first.
    pub(crate) roots: Vec<PathBuf>,
}

/// The gate's program, standing between an agent's adapter and the program behind it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Relay {
    pub(crate) argv: Vec<String>,
    pub(crate) unset: String,
    pub(crate) explanations: Option<PathBuf>,
    /// The launch's.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) trusted: bool,
}
