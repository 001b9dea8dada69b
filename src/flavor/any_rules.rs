//! A file of rules whose agent is not known, told by its content.

use std::path::Path;

use super::catalog;
use super::document::Syntax;
use super::rule_files::OwnRule;
use super::rule_format::{RuleFormat, RuleTier};
use crate::policy::List;

/// Each format with its agent, and its name for a person. None finds rules in another's file.
const FORMATS: [(RuleFormat, &str, &str); 7] = [
    (RuleFormat::Claude, "claude", "Claude Code's settings"),
    (RuleFormat::Gemini, "gemini", "Gemini's settings"),
    (RuleFormat::Opencode, "opencode", "opencode's config"),
    (RuleFormat::GeminiPolicy, "gemini", "a policy of Gemini's"),
    (RuleFormat::CodexConfig, "codex", "Codex's config"),
    (RuleFormat::Grok, "grok", "Grok's config"),
    (RuleFormat::Codex, "codex", "Codex's rules"),
];

impl RuleFormat {
    /// What kind of file `text` is, and its rules.
    pub(crate) fn read_any(text: &str) -> Result<(&'static str, Vec<OwnRule>), String> {
        for (format, agent, name) in FORMATS {
            let flavor = catalog::named(agent).map_err(|why| why.to_string())?;
            let rules = format.read(Path::new(""), text, RuleTier::User, &flavor.manifest);
            let rules = rules.unwrap_or_default();
            if rules.iter().any(|rule| rule.list != List::Exception) {
                return Ok((name, rules));
            }
        }
        let syntax = if text.trim_start().starts_with(['{', '/']) {
            Syntax::Json
        } else {
            Syntax::Toml
        };
        let fault = syntax
            .read(text)
            .err()
            .map(|fault| format!(" (it cannot be read: {fault})"));
        Err(format!(
            "it has no rules of Claude Code, Codex, Gemini, Grok or opencode{}",
            fault.unwrap_or_default()
        ))
    }
}
