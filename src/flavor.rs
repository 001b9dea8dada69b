//! What is particular to each agent. The rest of the gate names none of them.

mod call;
mod launch;
mod profile;
mod request;
mod settings;

mod claude;
mod codex;
mod gemini;
mod generic;
mod grok;
mod opencode;
mod qwen;

use serde_json::Value;

pub(crate) use call::ToolCall;
pub(crate) use launch::{EXPLANATIONS_FILE, Explanation, Launch, RELAY_VARIABLE, Relay};
pub(crate) use profile::{Dial, Profile, RelayRules, Subagents, Telling, TrustReach};
pub(crate) use request::{Answer, Form, Question, Request};
pub(crate) use settings::{Imported, claude_style};

use crate::policy::Action;
use crate::text;

pub(crate) const GENERIC: &Profile = &generic::PROFILE;

/// The agents that have a flavor of their own.
pub(crate) const KNOWN: &[&Profile] = &[
    &grok::PROFILE,
    &claude::PROFILE,
    &codex::PROFILE,
    &gemini::PROFILE,
    &opencode::PROFILE,
    &qwen::PROFILE,
];

/// One value for each connection. The defaults suit an agent that follows the protocol and no more.
pub(crate) trait Flavor {
    /// Changes how the agent is started, so that it brings every action to the gate.
    fn launch(&self, _launch: &mut Launch<'_>) -> Result<(), String> {
        Ok(())
    }

    /// Edits the editor's `initialize`.
    fn initialize(&self, _params: &mut Value) {}

    /// Checks and edits the agent's answer to it.
    fn initialized(&self, _result: &mut Value) -> Result<(), String> {
        Ok(())
    }

    /// Edits a request that opens a session.
    fn open(&self, _params: &mut Value, _trusted: bool) {}

    /// Checks the agent's answer to it.
    fn opened(&mut self, _session: &str, _params: &Value, _result: &Value) -> Result<(), String> {
        Ok(())
    }

    fn closed(&mut self, _session: &str) {}

    /// Edits a prompt.
    fn prompt(&self, _params: &mut Value) {}

    /// Reads a call of the agent's that the gate must decide: `session/request_permission`, or one of
    /// the profile's `decided_methods`.
    fn request(&self, _method: &str, params: &Value) -> Request {
        Request::permission(params)
    }

    /// Whether enough of the call has arrived. If not, the gate waits briefly for an update.
    fn is_complete(&self, _call: &ToolCall) -> bool {
        true
    }

    fn read(&self, call: &ToolCall) -> Action {
        call.action()
    }

    /// Whether a subagent made the call, for agents that do not give subagents a session.
    fn is_delegated(&self, _call: &ToolCall) -> bool {
        false
    }

    /// The permission disposition hook: does this request mean that the agent's own classifier held the call?
    fn disposition(&self, _request: &Request, _classifier: Involvement) -> Disposition {
        Disposition::Ordinary
    }

    /// The result that tells the agent `answer`, if its request leaves a way to say it.
    fn answer(&self, request: &Request, answer: &Answer) -> Option<Value> {
        request.outcome(answer)
    }

    /// The parent and child sessions in the profile's `subagent_notice`.
    fn subagent(&self, _params: &Value) -> Option<(String, String)> {
        None
    }

    /// The next step towards having the agent's own classifier on, or off, in `session`.
    fn steer_classifier(&mut self, _session: &str, _on: bool) -> Option<Order> {
        None
    }

    /// An [`Order::Request`] for `session` was answered.
    fn steered(&mut self, _session: &str) {}

    /// Takes note of the level that `request` says the agent is at.
    fn observe(&mut self, _session: &str, _request: &Request) -> Level {
        Level::Asking
    }
}

/// What the agent's own classifier has had to do with a call.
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
    Ordinary,
    Held,
}

/// How the agent treats a call that the gate lets go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Level {
    Asking,
    Classifying,
    /// It runs everything, which the gate never asks for.
    Bypassing,
}

pub(crate) enum Order {
    Request(&'static str, Value),
    Notify(&'static str, Value),
}

fn all() -> impl Iterator<Item = &'static Profile> {
    KNOWN.iter().copied().chain([GENERIC])
}

pub(crate) fn named(name: &str) -> Result<&'static Profile, String> {
    all()
        .find(|profile| profile.name.eq_ignore_ascii_case(name.trim()))
        .ok_or_else(|| {
            let names = || all().map(|profile| profile.name);
            format!(
                "unknown flavor {}{} (the flavors are {})",
                text::code(name),
                text::suggestion(name, names()),
                text::list(names())
            )
        })
}

/// Finds the agent in a command, also behind `npx`, `bunx`, `node`, `env` or a full path.
pub(crate) fn detect(argv: &[String]) -> &'static Profile {
    const LAUNCHERS: [&str; 11] = [
        "npx", "bunx", "node", "env", "bun", "pnpm", "npm", "yarn", "dlx", "exec", "x",
    ];
    let mut after_flag = false;
    for word in argv {
        let path = word.replace('\\', "/").to_lowercase();
        let program = path
            .rsplit('/')
            .next()
            .and_then(|file| file.split(['.', '@']).next())
            .unwrap_or_default();
        let is_flag = word.starts_with('-');
        let is_it =
            |profile: &&&Profile| program == profile.command[0] || profile.is_in_package(&path);
        if let Some(profile) = KNOWN
            .iter()
            .find(is_it)
            .filter(|_| is_flag || !word.contains('='))
        {
            return profile;
        }
        if !(is_flag || after_flag || word.contains('=') || LAUNCHERS.contains(&program)) {
            break;
        }
        after_flag = is_flag;
    }
    GENERIC
}

/// The names that any agent reads its config from. One agent's files are protected from the others too.
pub(crate) fn config_files() -> Vec<String> {
    all()
        .flat_map(|profile| profile.config_files)
        .map(|name| (*name).to_owned())
        .collect()
}

/// The object at `key`, made so if it is anything else.
pub(crate) fn object_at<'v>(parent: &'v mut Value, key: &str) -> &'v mut Value {
    if !parent.is_object() {
        *parent = Value::Object(serde_json::Map::new());
    }
    if !parent[key].is_object() {
        parent[key] = Value::Object(serde_json::Map::new());
    }
    &mut parent[key]
}

/// Removes `keys` from the object at `pointer`, if there is one.
pub(crate) fn strip(value: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(Value::Object(members)) = value.pointer_mut(pointer) {
        members.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
