//! The editors whose habits the gate knows.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Editor {
    Zed,
    AgentShell,
    /// Shows a request's title as Markdown or else its first diff, and has labels of its own for
    /// the options.
    CodeCompanion,
    /// `acp-gate run` and `acp-gate demo`.
    Terminal,
    /// Shows the whole title and a few lines of content. It does not say who it is, and is known
    /// by its prompts.
    Avante,
    /// Only a request's title is sure to be shown.
    #[default]
    Unknown,
}

impl Editor {
    pub(crate) fn named(name: &str) -> Self {
        match name.to_lowercase().as_str() {
            "zed" => Self::Zed,
            "agent-shell" => Self::AgentShell,
            "codecompanion.nvim" => Self::CodeCompanion,
            "acp-gate" => Self::Terminal,
            _ => Self::Unknown,
        }
    }

    /// Whether it shows a request's content, and the names of its options.
    pub(crate) fn shows_whole_request(self) -> bool {
        matches!(self, Self::Zed | Self::AgentShell | Self::Terminal)
    }
}
