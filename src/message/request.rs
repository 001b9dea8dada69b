//! A request of the agent's that the gate must decide.

use std::time::Duration;

use super::{CallId, CallPatch, SessionId};
use crate::policy::Action;

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    /// The session that it came in, which may be a subagent's.
    pub(crate) session: SessionId,
    pub(crate) channel: Channel,
    pub(crate) call: Option<CallId>,
    /// From a hook that does not know that id: how it ends.
    pub(crate) call_ending: Option<String>,
    /// What it says about that call.
    pub(crate) patch: CallPatch,
    /// Where relative paths start, if not in the session's folder.
    pub(crate) folder: Option<String>,
    /// Set where the request itself, not its call, says what is asked.
    pub(crate) action: Option<Action>,
    /// There is one plain way to say "yes, once".
    pub(crate) can_allow: bool,
    pub(crate) options: Vec<AgentOption>,
    /// Put to the person one after the other.
    pub(crate) questions: Vec<AgentQuestion>,
    /// The agent may ask again about the same call. The decision on this request settles that.
    pub(crate) asks_again: bool,
    /// The agent wants a command run outside its sandbox.
    pub(crate) is_escalation: bool,
    /// The editor is to run a command, by way of the gate's own shell.
    pub(crate) names_shim: bool,
    /// After this long the agent goes on without an answer.
    pub(crate) deadline: Option<Duration>,
    /// The level that the agent says it is at.
    pub(crate) level: Option<Level>,
}

/// How a request reaches the gate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Channel {
    /// The protocol's own permission request.
    #[default]
    Permission,
    /// A call before each tool, as Grok makes. Its input is final, and anything but a clear denial
    /// may let the tool run.
    Hook,
    /// A dialog of the agent's own, which no editor knows.
    Dialog,
    /// A call that has the editor read or write a file, or run a command.
    EditorCall,
}

/// How an agent treats a call that its hook lets go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Level {
    Asking,
    Classifying,
    /// It runs everything, which the gate never asks for.
    Bypassing,
}

/// One of the answers that the agent offers.
#[derive(Clone, Debug)]
pub(crate) struct AgentOption {
    pub(crate) id: String,
    pub(crate) name: String,
    /// `None` for a kind that the gate never picks.
    pub(crate) kind: Option<OptionKind>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OptionKind {
    Once,
    Always,
    Reject,
}

#[derive(Clone, Debug)]
pub(crate) struct AgentQuestion {
    pub(crate) text: String,
    pub(crate) answers: Vec<String>,
}

impl Request {
    pub(crate) fn offers(&self, id: &str) -> bool {
        self.options.iter().any(|option| option.id == id)
    }

    /// This request as a list of questions.
    pub(crate) fn asking(self, questions: Vec<AgentQuestion>) -> Self {
        let first = questions.first().map(|question| question.text.clone());
        let action = Some(Action::Question(first.unwrap_or_default()));
        Self {
            action,
            questions,
            ..self
        }
    }
}

impl Request {
    /// Whether its command, if it is one, is to come through the gate's own shell.
    pub(crate) fn meets_shim(&self) -> bool {
        self.channel != Channel::EditorCall || self.names_shim
    }
}
