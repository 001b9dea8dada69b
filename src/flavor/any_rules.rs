//! A file of rules whose agent is not given.

use std::path::Path;
use std::sync::Arc;

use super::agent::Flavor;
use super::catalog;
use super::document::Syntax;
use super::rule_files::OwnRule;
use super::rule_format::{RuleFormat, RuleTier};
use crate::policy::List;

/// Each format that its content gives away, with its agent and its name for a person.
const FORMATS: [(RuleFormat, &str, &str); 7] = [
    (RuleFormat::Claude, "claude", "Claude Code's settings"),
    (RuleFormat::Gemini, "gemini", "Gemini's settings"),
    (RuleFormat::Opencode, "opencode", "opencode's config"),
    (RuleFormat::GeminiPolicy, "gemini", "a policy of Gemini's"),
    (RuleFormat::CodexConfig, "codex", "Codex's config"),
    (RuleFormat::Grok, "grok", "Grok's config"),
    (RuleFormat::Codex, "codex", "Codex's rules"),
];

pub(crate) struct AnyRules {
    /// What kind of file it is, for a person.
    pub(crate) kind: String,
    pub(crate) format: RuleFormat,
    pub(crate) flavor: Arc<Flavor>,
    pub(crate) rules: Vec<OwnRule>,
}

impl AnyRules {
    pub(crate) fn read(file: &Path, text: &str) -> Result<Self, String> {
        // Some agents share a syntax and differ in what it means. Their files bear their names.
        let names = [file.file_stem(), file.parent().and_then(Path::file_name)];
        let is_named = |flavor: &&Arc<Flavor>| {
            names
                .iter()
                .flatten()
                .any(|name| name.to_string_lossy().trim_start_matches('.') == flavor.name)
        };
        let mut readers = Vec::new();
        for flavor in catalog::built_in().iter().filter(is_named) {
            for (_, format) in flavor.manifest.files.rule_formats() {
                readers.push((
                    *format,
                    flavor.clone(),
                    format!("a file of {}'s", flavor.name),
                ));
            }
        }
        for (format, agent, kind) in FORMATS {
            readers.push((
                format,
                catalog::named(agent).map_err(|why| why.to_string())?,
                kind.to_owned(),
            ));
        }
        for (format, flavor, kind) in readers {
            let rules = format
                .read(file, text, RuleTier::User, &flavor.manifest)
                .unwrap_or_default();
            if rules.iter().any(|rule| rule.list != List::Exception) {
                return Ok(Self {
                    kind,
                    format,
                    flavor,
                    rules,
                });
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
