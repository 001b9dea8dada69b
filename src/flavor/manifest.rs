//! The fields of a manifest. `docs/manifests.md` explains them to those who write one.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use toml::Spanned;

use super::edits::{Condition, Edits};
use super::files::AgentFiles;
use super::hook::Hook;
use super::recipe::Recipe;
use super::saved_rules::SavedRules;
use super::shell::ShellRecipe;
use super::tools::{CallReading, Mention, Tool};
use crate::policy::Verdict;
use crate::wildcard::matches_wildcard;
use crate::wire::{Pointer, Slot};

/// The name of an agent's main dial, whichever way the protocol carries it.
pub(crate) const MODE_DIAL: &str = "mode";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Manifest {
    /// The version of this format, which is checked before the rest is read.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// If it is given, it must be the name of the file.
    pub(super) name: Option<Spanned<String>>,
    /// Parts of built-in manifests, which are put in before the rest is read.
    #[serde(rename = "borrows")]
    _borrows: Vec<String>,
    /// What `--agent NAME` runs.
    pub(crate) command: Vec<String>,
    pub(super) code: Option<CodeName>,
    /// The name that it gives itself in the handshake.
    pub(crate) agent_name: Option<String>,
    /// For an agent that gives no name.
    pub(crate) identity: Option<Identity>,
    pub(crate) tested: Option<String>,
    pub(crate) install: Option<Install>,

    /// The value at which each of the agent's own dials is kept.
    pub(crate) pin: IndexMap<String, DialValue>,
    pub(crate) pin_in_plan: IndexMap<Spanned<String>, DialValue>,
    /// Its own modes have nothing to do with what it may do.
    pub(crate) modes_are_harmless: bool,
    /// It reports a change of its own mode as chat text: this, then the mode.
    pub(crate) mode_echo: Option<String>,
    /// Slash commands that act or raise the level with no request.
    pub(crate) refused_commands: Vec<String>,
    /// The only methods outside the protocol that an editor may call. `*` is all.
    pub(crate) editor_methods: Vec<String>,
    /// Variables that it sets on every command that it has the editor run.
    pub(crate) terminal_env: Vec<String>,
    /// Allow rules that it saves without anybody having chosen them.
    pub(crate) never_adopted: Vec<String>,
    pub(crate) subagents: SubagentReach,
    pub(crate) trust: TrustReach,
    pub(crate) batches: Batches,
    /// It cannot create a file if the editor fails the read that comes first.
    pub(crate) reads_missing_files_as_empty: bool,
    /// It runs its commands in Git's bash there.
    pub(crate) bash_on_windows: bool,

    pub(crate) files: AgentFiles,
    pub(super) launch: Recipe,
    pub(crate) hook: Option<Hook>,
    /// Without it the agent's commands cannot be confined.
    pub(crate) shell: Option<ShellRecipe>,
    pub(crate) initialize: InitializeEdits,
    pub(crate) open: OpenEdits,
    pub(crate) prompt: PromptEdits,
    pub(crate) request: RequestReading,
    pub(crate) call: CallReading,
    pub(super) tools: IndexMap<String, Tool>,
    pub(super) saved_rules: Vec<SavedRules>,
    pub(crate) examples: Vec<Example>,
}

impl Manifest {
    /// A name in `[tools]` may hold wildcards.
    pub(super) fn tool(&self, name: &str) -> Option<&Tool> {
        let by_pattern = || {
            self.tools
                .iter()
                .find(|(pattern, _)| matches_wildcard(pattern, name))
        };
        self.tools.get(name).or_else(|| Some(by_pattern()?.1))
    }

    /// Where a call of this tool names the folder that the agent has moved to.
    pub(crate) fn moves_of(&self, tool: &str) -> &[Mention] {
        match self.tool(tool) {
            Some(Tool::Change { moves_to }) => moves_to,
            _ => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum CodeName {
    Codex,
    Gemini,
    Grok,
}

/// How the answer to `initialize` shows that it is this agent, and which version.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Identity {
    pub(crate) when: Condition,
    pub(crate) version: Pointer,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Install {
    Npm(String),
    Pypi(String),
    /// A command, for whatever has no such package.
    Command(String),
}

/// The value of a dial as text, also where the dial is a switch.
#[derive(Clone, Debug)]
pub(crate) struct DialValue(pub(crate) String);

impl<'de> Deserialize<'de> for DialValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Bool(switch) => Ok(Self(switch.to_string())),
            _ => Err(serde::de::Error::custom(
                "a pin is text in quotes, `true` or `false`",
            )),
        }
    }
}

/// Whether what a subagent does reaches the gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SubagentReach {
    #[default]
    Ungated,
    Gated,
    /// Gated, provided that the agent is told that the editor shows subagent sessions.
    OwnSessions,
}

/// When the agent takes over the gate's trust in a workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TrustReach {
    /// It decides by itself what it adopts.
    #[default]
    Never,
    PerSession,
    AtLaunch,
}

/// What binds the calls that the model makes in one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Batches {
    #[default]
    Independent,
    /// No call starts until all are decided, as in Grok.
    StartTogether,
    /// One refusal ends every call that was announced before it, as in opencode.
    FailTogether,
}

/// What a result must hold, each under the words for its absence.
pub(crate) type Requirements = IndexMap<String, Condition>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct InitializeEdits {
    pub(crate) params: Edits,
    pub(crate) requires: Requirements,
    pub(crate) result: Edits,
    /// Where the result lists slash commands.
    pub(crate) commands: Option<Slot>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OpenEdits {
    pub(crate) params: Edits,
    pub(crate) requires: Requirements,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PromptEdits {
    pub(crate) params: Edits,
}

/// How its permission requests are read and answered. Conditions are on the request's call.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RequestReading {
    /// The ids of the options that mean "yes, once". With none, there must be one of that kind.
    pub(crate) allow: Vec<String>,
    /// The ids of the options that say no and let the turn go on.
    pub(crate) reject: Vec<String>,
    /// Where a rejection takes words for the model.
    pub(crate) reason: Option<Slot>,
    pub(crate) denial: Denial,
    /// It ends its turn at any refusal. An empty prompt with this `_meta` key makes it go on.
    pub(crate) resume_key: Option<String>,
    /// If any of these holds, a second request about the same call may follow.
    pub(crate) asks_again: Vec<Condition>,
    /// An option that is on offer only if the agent wants to leave its sandbox.
    pub(crate) escalation: Option<String>,
    pub(crate) questions: Option<QuestionReading>,
}

/// How its model learns why a call was denied. An agent's own "reject" says that a person refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Denial {
    /// There is no way, so it is added to the next prompt.
    #[default]
    Prompt,
    /// In the rejection, at [`RequestReading::reason`].
    Reason,
    /// As the id of an option. Gemini fails the call on an id that it does not know, and quotes it.
    Option,
    /// The request is answered with an error, which the model gets as the call's result.
    Error,
    /// The gate's own code inside the agent reads it from a file.
    File,
}

/// A request that is a question for a person.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct QuestionReading {
    pub(crate) when: Condition,
    /// The question, if it is always the same and takes a yes or no.
    pub(crate) text: Option<String>,
    /// Otherwise, where the call lists the questions.
    pub(crate) list: Option<Pointer>,
    /// Where the result takes the answers, by the number of their question.
    pub(crate) answers: Option<Slot>,
}

/// A tool call as the agent sends it, and how it must be read.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Example {
    #[serde(default)]
    pub(crate) call: Value,
    /// What the hook says of it.
    pub(crate) hook: Option<Value>,
    pub(crate) action: Spanned<String>,
    /// Where a command runs, or `unknown`.
    pub(crate) folder: Option<String>,
    /// The table's verdict in plan, with no rules and `/w` as the workspace.
    pub(crate) in_plan: Option<Verdict>,
}
