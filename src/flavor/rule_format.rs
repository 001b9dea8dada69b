//! The kinds of file in which agents keep rules of their own.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RuleFormat {
    Claude,
    Codex,
    CodexConfig,
    /// As the manifest's `[[saved_rules]]` say.
    Declared,
    Gemini,
    GeminiPolicy,
    Grok,
    Opencode,
    OpencodeAgent,
    Qwen,
}

/// Whose file it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RuleTier {
    System,
    User,
    /// The folder that the agent is started in.
    LaunchFolder,
    /// Any other folder of a workspace.
    Project,
}
