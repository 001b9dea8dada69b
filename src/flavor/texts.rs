//! The text of each built-in manifest.

macro_rules! manifests {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("manifests/", $name, ".toml")))),*] };
}

pub(super) const GENERIC: &str = "generic";
pub(super) const GENERIC_TEXT: &str = include_str!("manifests/generic.toml");

pub(super) const FIRST: [(&str, &str); 6] =
    manifests!["grok", "claude", "codex", "gemini", "opencode", "qwen"];

/// People ran these as generic agents, or by manifests of their own, and still can.
pub(super) const NEWCOMERS: [(&str, &str); 7] =
    manifests!["copilot", "goose", "cline", "kimi", "vibe", "kilo", "pi"];

pub(super) fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    FIRST.into_iter().chain(NEWCOMERS)
}
