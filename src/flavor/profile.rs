//! The facts about an agent that need no code.

use serde_json::Value;

use super::{Explanation, Flavor, Imported};

pub(crate) struct Profile {
    pub(crate) name: &'static str,
    pub(crate) new: fn() -> Box<dyn Flavor>,
    /// What `--agent NAME` runs.
    pub(crate) command: &'static [&'static str],
    /// Its npm package.
    pub(crate) package: &'static str,
    pub(crate) tested_version: &'static str,
    /// The agent's version, if its answer to `initialize` shows that it is this agent.
    pub(crate) identify: fn(&Value) -> Option<&str>,

    /// Its folder below the home folder, and the variable that moves it.
    pub(crate) home: Option<(&'static str, &'static str)>,
    /// A pattern below `home`, in which `SESSION` is the session's id.
    pub(crate) plan_file: Option<&'static str>,
    /// Files below `home` that grant trust, and so are guarded like the gate's own.
    pub(crate) trust_files: &'static [&'static str],
    /// Protected wherever they lie.
    pub(crate) config_files: &'static [&'static str],
    /// Folders of skills, below the workspace or the home folder.
    pub(crate) skill_folders: &'static [&'static str],

    pub(crate) trust: TrustReach,
    /// What it would adopt from a workspace.
    pub(crate) project_files: &'static [&'static str],
    /// Its settings in a workspace, as patterns, whose deny and ask rules count whatever the trust.
    pub(crate) rule_files: &'static [(&'static str, RuleReader)],

    pub(crate) dials: &'static [Dial],
    /// It reports a change of its own mode as chat text: this, then the mode.
    pub(crate) mode_echo: Option<&'static str>,
    /// Slash commands that act or raise the level with no request.
    pub(crate) refused_commands: &'static [&'static str],
    /// The only methods outside the protocol that an editor may call. `None` lets all pass.
    pub(crate) editor_methods: Option<&'static [&'static str]>,
    /// Pointers to what its answer to `initialize` offers, and the gate refuses or overwrites.
    pub(crate) unadvertised: &'static [&'static str],
    /// Its own requests that [`Flavor::request`] reads.
    pub(crate) decided_methods: &'static [&'static str],
    /// The method of its own notice of a subagent, and a word that every such notice holds.
    pub(crate) subagent_notice: Option<(&'static str, &'static str)>,
    pub(crate) subagents: Subagents,
    /// Variables that it sets on every `terminal/create`.
    pub(crate) terminal_env: &'static [&'static str],
    pub(crate) relay: Option<RelayRules>,

    /// It has a classifier of its own that can serve as the checker.
    pub(crate) has_classifier: bool,
    /// No call of a batch starts until all are decided.
    pub(crate) runs_batches_together: bool,
    /// One rejection kills every call announced before it.
    pub(crate) rejection_voids_batch: bool,
    pub(crate) telling: Telling,
    /// It ends its turn at any refusal. An empty prompt with this `_meta` key makes it go on.
    pub(crate) resume_key: Option<&'static str>,
    /// It cannot create a file if the editor fails the read that comes first.
    pub(crate) reads_missing_files_as_empty: bool,
}

pub(crate) type RuleReader = fn(&str) -> Result<Imported, String>;

/// One of the agent's own mode settings, which the gate keeps at a known value.
#[derive(Clone, Copy)]
pub(crate) struct Dial {
    /// The id of its config option; `mode` also stands for `modes`.
    pub(crate) option: &'static str,
    pub(crate) working: &'static str,
    pub(crate) plan: Option<&'static str>,
}

impl Dial {
    pub(super) const DEFAULT_AND_PLAN: &[Self] = &[Self {
        option: "mode",
        working: "default",
        plan: Some("plan"),
    }];
}

/// How its model learns why a call was denied. An agent's own "reject" says that the person refused.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Telling {
    /// [`Flavor::answer`] puts the reason in the result.
    InResult,
    /// The request is answered with an error, which the model gets as the call's result.
    AsError,
    /// The gate's own code inside the agent reads it from a file of [`Explanation`]s.
    ByFile,
    /// There is no way, so it is added to the next prompt.
    WithNextPrompt,
}

/// What the gate does between an agent's adapter and the program behind it.
#[derive(Clone, Copy)]
pub(crate) struct RelayRules {
    /// Rewrites a message for the program, given the trust. Returns a request to send first.
    pub(crate) rewrite: fn(&mut Value, bool) -> Option<Value>,
    /// The request that tells the model.
    pub(crate) explain: fn(&Explanation) -> Value,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TrustReach {
    PerSession,
    AtLaunch,
    /// The agent decides by itself what it adopts.
    None,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subagents {
    Gated,
    /// Gated, provided that the agent is told that the editor shows subagent sessions.
    GatedInOwnSessions,
    Removed,
}

impl Profile {
    pub(crate) fn is_mode_echo(&self, update: &Value) -> bool {
        let mode = self
            .mode_echo
            .and_then(|start| update["content"]["text"].as_str()?.strip_prefix(start));
        update["sessionUpdate"] == "agent_message_chunk"
            && mode.is_some_and(|mode| mode.chars().all(char::is_alphabetic))
    }

    pub(crate) fn is_generic(&self) -> bool {
        self.package.is_empty()
    }

    pub(crate) fn install_hint(&self) -> Option<String> {
        (!self.is_generic())
            .then(|| format!("npm install -g {}@{}", self.package, self.tested_version))
    }

    pub(super) fn is_in_package(&self, path: &str) -> bool {
        path.match_indices(self.package).any(|(at, _)| {
            let (before, after) = (&path[..at], &path[at + self.package.len()..]);
            (before.is_empty() || before.ends_with("node_modules/") || before.ends_with('='))
                && (after.is_empty() || after.starts_with(['@', '/']))
        })
    }
}

/// The extensions of Claude's and Codex's adapters whose methods are not passed on.
pub(super) const ADAPTER_EXTENSIONS: &[&str] = &[
    "/_meta/sessionRead",
    "/_meta/jetbrains/air/goal",
    "/_meta/jetbrains/air/capabilities/asyncTasks",
    "/_meta/jetbrains/air/capabilities/codexHooks",
    "/_meta/jetbrains/air/capabilities/sessionArchive",
    "/_meta/jetbrains/air/capabilities/sessionBatchGet",
    "/_meta/jetbrains/air/capabilities/sessionListSubscribe",
    "/_meta/jetbrains/air/capabilities/sessionRename",
    "/_meta/jetbrains/air/capabilities/sessionRewind",
];

/// The version in `agentInfo`, if the name there is `name`.
pub(super) fn version_of<'v>(result: &'v Value, name: &str) -> Option<&'v str> {
    let info = &result["agentInfo"];
    (info["name"].as_str()?.eq_ignore_ascii_case(name))
        .then(|| info["version"].as_str().unwrap_or("unknown"))
}
