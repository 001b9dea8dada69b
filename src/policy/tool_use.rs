//! What a call says of its tool, besides the action that it comes to.

use super::Action;
use super::search::Filter;
use crate::wildcard::matches_wildcard;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ToolUse {
    /// The agent's own name for it.
    pub(crate) name: Option<String>,
    /// The MCP tools that it may be, for deny and ask rules.
    pub(crate) lookalikes: Vec<String>,
    /// Its arguments that are a text, a number or a truth value.
    pub(crate) parameters: Vec<(String, String)>,
    pub(crate) browsing: Option<Browsing>,
    /// Patterns for the names of files that count as credentials. The last that matches decides.
    pub(crate) secrets: Vec<String>,
}

/// How a tool goes through the folders that it reads.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Browsing {
    Names,
    Content(Filter),
    /// It goes through a part of them, and which part is not known.
    Somewhere,
}

impl Browsing {
    pub(crate) fn search(glob: Option<&str>, file_type: Option<&str>) -> Self {
        Self::Content(Filter::of_tool(glob, file_type))
    }
}

impl ToolUse {
    pub(super) fn is_secret(&self, name: &str) -> bool {
        let mut last_first = self.secrets.iter().rev();
        last_first
            .find(|pattern| matches_wildcard(pattern.trim_start_matches('!'), name))
            .is_some_and(|pattern| !pattern.starts_with('!'))
    }

    /// Every name that a rule may know the tool by.
    pub(super) fn names<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = &'a str> {
        let usual = match action {
            Action::Run { .. } | Action::RunUnseen { .. } => "Bash",
            Action::Read(_) => match self.browsing {
                Some(Browsing::Names) => "Glob",
                Some(Browsing::Content(_) | Browsing::Somewhere) => "Grep",
                None => "Read",
            },
            Action::Edit(_) => "Edit",
            Action::Fetch(_) => "WebFetch",
            Action::WebSearch => "WebSearch",
            Action::Skill(_) => "Skill",
            Action::Delegate { .. } => "Agent",
            Action::EnterPlan => "EnterPlanMode",
            Action::LeavePlan => "ExitPlanMode",
            Action::Question(_) => "AskUserQuestion",
            Action::Mcp { name, .. }
            | Action::Tool { name, .. }
            | Action::Bookkeeping(name)
            | Action::Unidentified { title: name } => name,
        };
        [usual].into_iter().chain(self.name.as_deref())
    }
}
