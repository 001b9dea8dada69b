//! The rules in each agent's own settings files, in the gate's notation.

mod claude;
mod codex;
mod declared;
pub(super) mod gemini;
mod grok;
mod opencode;
mod own_rule;
mod qwen;

use std::path::Path;

use super::document::{Syntax, SyntaxError};
use super::manifest::{MODE_DIAL, Manifest};

use super::rule_format::{RuleFormat, RuleTier};
pub(crate) use codex::denied_by_profile;
pub(crate) use own_rule::OwnRule;

impl RuleFormat {
    pub(crate) fn read(
        self,
        file: &Path,
        text: &str,
        tier: RuleTier,
        manifest: &Manifest,
    ) -> Result<Vec<OwnRule>, SyntaxError> {
        let json = || Syntax::Json.read(text);
        let toml = || Syntax::Toml.read(text);
        let persona = manifest.pin.get(MODE_DIAL).map_or("", |mode| &mode.0);
        Ok(match self {
            Self::Declared => declared::rules(&Syntax::of(file).read(text)?, manifest),
            Self::Claude => claude::settings(&json()?, tier),
            Self::Codex => codex::prefix_rules(text),
            Self::CodexConfig => codex::config(&toml()?),
            Self::Gemini => gemini::settings(&json()?, tier),
            Self::GeminiPolicy => gemini::policy(&toml()?, tier),
            Self::Grok => grok::config(&toml()?),
            Self::Opencode => opencode::config(&json()?, persona),
            Self::OpencodeAgent => {
                let frontmatter = text
                    .strip_prefix("---")
                    .and_then(|rest| rest.split("\n---").next());
                opencode::config(
                    &Syntax::Yaml.read(frontmatter.unwrap_or_default())?,
                    persona,
                )
            }
            Self::Qwen => qwen::settings(&json()?),
        })
    }

    /// Whether a rule may overrule those of the other files in its folder.
    pub(crate) fn ranks_across_files(self) -> bool {
        self == Self::GeminiPolicy
    }
}
