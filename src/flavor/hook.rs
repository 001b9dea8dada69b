//! A manifest's `[hook]`: a command that the agent runs before each tool, and that calls the gate.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::message::{CallId, CallPatch, Channel, Request, SessionId, ToolName};
use crate::shell::quote;
use crate::wire::{Pointer, Slot};

/// The exit status at which agents refuse the call. At most others they run it.
pub(crate) const HOOK_REFUSES: u8 = 2;

/// The gate gives up two of these ahead of the agent, and the hook by itself one.
const MARGIN: Duration = Duration::from_secs(5);

/// Pointers here are into what the hook gets on its standard input.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hook {
    session: Pointer,
    /// Where `session` may be a subagent's: the session that started it.
    parent: Option<Pointer>,
    call: Option<Pointer>,
    /// Where the id in the agent's frames has more ahead of this.
    call_ending: Option<Pointer>,
    name: Pointer,
    input: Pointer,
    /// Tools that only ask the person. The agent's own request says more of them.
    #[serde(default)]
    skips: Vec<String>,
    /// After this long the agent runs the call without an answer.
    timeout: HookTimeout,
    #[serde(default = "nothing")]
    allow: Value,
    deny: Value,
    /// Where `deny` takes words for the model.
    reason: Slot,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u32")]
struct HookTimeout(Duration);

pub(crate) enum HookedCall {
    AsksByItself,
    Undecided {
        request: Box<Request>,
        parent: Option<SessionId>,
    },
}

impl Hook {
    /// For a shell. Whatever befalls the gate's program, the status refuses the call.
    pub(super) fn command(&self, gate_program: &Path, launch_folder: &Path) -> String {
        let words = self.words(gate_program, launch_folder);
        format!("{} || exit {HOOK_REFUSES}", quote(&words))
    }

    pub(super) fn words(&self, gate_program: &Path, launch_folder: &Path) -> [String; 4] {
        let patience = self.timeout.0 - MARGIN;
        [
            gate_program.display().to_string(),
            "hook".into(),
            launch_folder.display().to_string(),
            patience.as_secs().to_string(),
        ]
    }

    pub(crate) fn read(&self, says: &Value) -> HookedCall {
        let text = |pointer: &Pointer| Some(pointer.find(says).pop()?.as_str()?.to_owned());
        let optional =
            |pointer: &Option<Pointer>| text(pointer.as_ref()?).filter(|it| !it.is_empty());
        let name = text(&self.name);
        if name.as_ref().is_some_and(|name| self.skips.contains(name)) {
            return HookedCall::AsksByItself;
        }
        let patch = CallPatch {
            tool: name.map(|text| ToolName {
                text,
                place: 0,
                is_final: true,
            }),
            input: self
                .input
                .find(says)
                .pop()
                .map(as_arguments)
                .unwrap_or_default(),
            is_hooked: true,
            ..CallPatch::default()
        };
        let request = Request {
            session: SessionId(text(&self.session).unwrap_or_default().into()),
            channel: Channel::Hook,
            call: optional(&self.call).map(|id| CallId(id.into())),
            call_ending: optional(&self.call_ending),
            patch,
            can_allow: true,
            asks_again: true,
            deadline: Some(self.timeout.0 - 2 * MARGIN),
            ..Request::default()
        };
        HookedCall::Undecided {
            request: Box::new(request),
            parent: optional(&self.parent).map(|id| SessionId(id.into())),
        }
    }

    /// What the hook prints. With no words of `refusal`, the call goes on.
    pub(crate) fn answer(&self, refusal: Option<&str>) -> Value {
        let Some(words) = refusal else {
            return self.allow.clone();
        };
        let mut answer = self.deny.clone();
        self.reason.set(&mut answer, &words.into());
        answer
    }

    pub(crate) fn lets_go_on(&self, answer: &Value) -> bool {
        *answer == self.allow
    }
}

/// A tool that takes one text, such as a patch, has it as its argument `input`.
fn as_arguments(input: Value) -> Value {
    match input {
        Value::String(_) => json!({"input": input}),
        _ => input,
    }
}

fn nothing() -> Value {
    json!({})
}

impl TryFrom<u32> for HookTimeout {
    type Error = String;

    fn try_from(seconds: u32) -> Result<Self, String> {
        let timeout = Duration::from_secs(seconds.into());
        if timeout <= 2 * MARGIN {
            let least = 2 * MARGIN.as_secs();
            return Err(format!(
                "the gate must answer {least} s ahead of the agent; give it longer than that"
            ));
        }
        Ok(Self(timeout))
    }
}
