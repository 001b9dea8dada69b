//! The rules in each agent's own settings files, in the gate's notation.

mod claude;
mod codex;
pub(super) mod gemini;
mod grok;
mod opencode;
mod own_rule;
mod qwen;

use serde::Deserialize;
use serde_json::Value;

pub(crate) use codex::denied_by_profile;
pub(crate) use own_rule::{OwnRule, RuleTier};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RuleFormat {
    Claude,
    Codex,
    CodexConfig,
    Gemini,
    GeminiPolicy,
    Grok,
    Opencode,
    OpencodeAgent,
    Qwen,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error(transparent)]
    Json(#[from] json5::Error),
    #[error(transparent)]
    Yaml(#[from] serde_saphyr::Error),
    #[error("{}", .0.message())]
    Toml(#[from] toml::de::Error),
}

impl RuleFormat {
    pub(crate) fn read(self, text: &str, tier: RuleTier) -> Result<Vec<OwnRule>, SyntaxError> {
        // Settings files allow comments and trailing commas.
        let json = || json5::from_str::<Value>(if text.trim().is_empty() { "{}" } else { text });
        let toml = || toml::from_str::<Value>(text);
        Ok(match self {
            Self::Claude => claude::settings(&json()?, tier),
            Self::Codex => codex::prefix_rules(text),
            Self::CodexConfig => codex::config(&toml()?),
            Self::Gemini => gemini::settings(&json()?, tier),
            Self::GeminiPolicy => gemini::policy(&toml()?, tier),
            Self::Grok => grok::config(&toml()?),
            Self::Opencode => opencode::config(&json()?),
            Self::OpencodeAgent => {
                let frontmatter = text
                    .strip_prefix("---")
                    .and_then(|rest| rest.split("\n---").next());
                opencode::config(&serde_saphyr::from_str(frontmatter.unwrap_or("{}"))?)
            }
            Self::Qwen => qwen::settings(&json()?),
        })
    }

    /// Whether a rule may overrule those of the other files in its folder.
    pub(crate) fn ranks_across_files(self) -> bool {
        self == Self::GeminiPolicy
    }
}
