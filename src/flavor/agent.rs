//! A flavor: one agent's manifest, with the code that it names.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::borrowing::{self, NoSuchPart};
use super::code::{Classifier, Code, EXPLANATIONS_FILE, Extension};
use super::files::{Installation, RuleFiles};
use super::launch::{Launch, LaunchError};
use super::manifest::{CodeName, Denial, Install, Manifest, SubagentReach};
use super::shell::ShellRecipe;
use super::texts::{self, GENERIC};
use super::tools::{Completeness, Tool, Unlisted};
use super::{codex, gemini, grok, lookalikes, reading};
use crate::message::{Content, Matter, ToolCall};
use crate::policy::{Action, Folder, ToolUse};
use crate::text::code;

/// The version of the manifest format.
const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct Flavor {
    pub(crate) name: String,
    pub(crate) manifest: Manifest,
    /// The text of a user's manifest. A built-in flavor has none.
    source: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ManifestError {
    #[error("{}", .0.message())]
    Toml(#[from] toml::de::Error),
    #[error("the manifest has version {0}; upgrade acp-gate")]
    Newer(Spanned<u32>),
    #[error("an agent is named after its file; rename the file, or remove `name`")]
    Misnamed(Spanned<String>),
    #[error("{}", .0.get_ref())]
    BrokenPattern(Spanned<String>),
    #[error("{} also needs a value in `pin`, for the other modes", code(.0.get_ref()))]
    UnpinnedDial(Spanned<String>),
    #[error(
        "`command` is missing; say how the agent is started, as in `command = [\"my-agent\", \
         \"acp\"]`"
    )]
    NoCommand,
    #[error("`denial = \"reason\"` needs `reason`, a pointer to where the result takes it")]
    NoPlaceForReason,
    #[error("`json_files.{0}` needs edits in `json.{0}`")]
    UneditedFile(String),
    #[error(transparent)]
    Borrowed(#[from] NoSuchPart),
}

impl ManifestError {
    /// Where in the text the fault is.
    pub(crate) fn offset(&self) -> usize {
        match self {
            Self::Toml(error) => error.span().map_or(0, |span| span.start),
            Self::Newer(version) => version.span().start,
            Self::Misnamed(text)
            | Self::BrokenPattern(text)
            | Self::UnpinnedDial(text)
            | Self::Borrowed(NoSuchPart(text)) => text.span().start,
            Self::NoCommand | Self::NoPlaceForReason | Self::UneditedFile(_) => 0,
        }
    }
}

impl Flavor {
    /// Reads a user's manifest.
    pub(crate) fn parse(name: &str, text: &str) -> Result<Self, ManifestError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<Spanned<u32>>,
        }

        if let Versioned {
            version: Some(version),
        } = toml::from_str(text)?
            && *version.get_ref() > VERSION
        {
            return Err(ManifestError::Newer(version));
        }
        let flavor = Self {
            source: Some(text.to_owned()),
            ..Self::built_in(name, text)?
        };
        let Manifest {
            name: stated,
            command,
            pin,
            pin_in_plan,
            request,
            launch,
            shell,
            ..
        } = &flavor.manifest;
        if let Some(stated) = stated
            && !stated.get_ref().eq_ignore_ascii_case(name)
        {
            return Err(ManifestError::Misnamed(stated.clone()));
        }
        if let Some(dial) = pin_in_plan
            .keys()
            .find(|dial| !pin.contains_key(dial.get_ref()))
        {
            return Err(ManifestError::UnpinnedDial(dial.clone()));
        }
        if command.is_empty() {
            return Err(ManifestError::NoCommand);
        }
        if request.denial == Denial::Reason && request.reason.is_none() {
            return Err(ManifestError::NoPlaceForReason);
        }
        if let Some(variable) = launch.unedited_file() {
            return Err(ManifestError::UneditedFile(variable.clone()));
        }
        if let Some(why) = shell.as_ref().and_then(ShellRecipe::broken_pattern) {
            return Err(ManifestError::BrokenPattern(why));
        }
        Ok(flavor)
    }

    pub(super) fn built_in(name: &str, text: &str) -> Result<Self, ManifestError> {
        let mut table = DeTable::parse(text)?;
        let text_of = |lender: &str| Some(texts::all().find(|(name, _)| *name == lender)?.1);
        borrowing::take_parts(table.get_mut(), text_of)?;
        Ok(Self {
            name: name.to_owned(),
            manifest: Manifest::deserialize(Deserializer::from(table))?,
            source: None,
        })
    }

    pub(crate) fn is_generic(&self) -> bool {
        self.name == GENERIC
    }

    pub(crate) fn is_users(&self) -> bool {
        self.source.is_some()
    }

    /// Whether no other agent may have its name, and it may not run under another.
    pub(crate) fn owns_name(&self) -> bool {
        self.is_generic() || texts::FIRST.iter().any(|(name, _)| *name == self.name)
    }

    /// What a transcript needs of a user's manifest. `[launch]` is left out, as it may hold
    /// secrets.
    pub(crate) fn for_transcript(&self) -> Option<String> {
        let mut table: toml::Table = self.source.as_ref()?.parse().ok()?;
        table.retain(|key, _| key != "launch" && key != "examples");
        Some(table.to_string())
    }

    /// The command that installs the tested version.
    pub(crate) fn install_hint(&self) -> Option<String> {
        let version = |separator: &str| match &self.manifest.tested {
            Some(version) => format!("{separator}{version}"),
            None => String::new(),
        };
        Some(match self.manifest.install.as_ref()? {
            Install::Npm(package) => format!("npm install -g {package}{}", version("@")),
            Install::Pypi(package) => format!("uv tool install {package}{}", version("==")),
            Install::Command(command) => command.clone(),
        })
    }

    pub(crate) fn package(&self) -> Option<&str> {
        match self.manifest.install.as_ref()? {
            Install::Npm(package) | Install::Pypi(package) => Some(package),
            Install::Command(_) => None,
        }
    }

    /// Changes how the agent is started, so that it brings every action to the gate.
    pub(crate) fn launch(&self, launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        if self.manifest.request.denial == Denial::File {
            launch.add_file(EXPLANATIONS_FILE, "");
        }
        self.manifest.launch.follow(launch)?;
        if let Some(shell) = self
            .manifest
            .shell
            .as_ref()
            .filter(|_| launch.shim.is_some())
        {
            shell.follow(launch)?;
        }
        self.code().map_or(Ok(()), |code| code.launch(launch))
    }

    /// Where the user and the administrator keep rules for it.
    pub(crate) fn rule_files(&self, on: &dyn Installation) -> Vec<RuleFiles> {
        let files = &self.manifest.files;
        let more = self.code().map(|code| code.more_rule_files(files, on));
        files
            .rule_files(on)
            .into_iter()
            .chain(more.into_iter().flatten())
            .collect()
    }

    pub(crate) fn command_prefixes(&self) -> &'static [char] {
        self.code().map_or(&['/'], Code::command_prefixes)
    }

    pub(crate) fn refuses_command(&self, name: &str) -> bool {
        let first_word = name.split(' ').next().unwrap_or_default();
        self.manifest.refused_commands.iter().any(|refused| {
            refused
                .trim_start_matches('/')
                .eq_ignore_ascii_case(first_word)
        })
    }

    /// Whether enough of the call has arrived. If not, the gate waits briefly for an update.
    pub(crate) fn is_complete(&self, call: &ToolCall) -> bool {
        let has_input = call.input.is_object() || !call.is_input_cut;
        has_input && !self.awaits_progress(call)
    }

    /// Whether a call that is in progress has started. opencode asks only then.
    pub(crate) fn asks_before_progress(&self) -> bool {
        self.manifest.call.complete_when == Completeness::Requested
    }

    fn awaits_progress(&self, call: &ToolCall) -> bool {
        self.manifest.call.complete_when == Completeness::InProgress
            && !call.is_in_progress
            && !call.is_hooked
    }

    /// What the call would do.
    pub(crate) fn read(&self, call: &ToolCall) -> Action {
        if self.awaits_progress(call) {
            let mut action = reading::by_protocol(call);
            // The update that has not come may name another folder.
            if let Action::Run { folder, .. } = &mut action {
                *folder = Folder::Unknown;
            }
            return action;
        }
        if let Some(name) = &call.mcp {
            return Action::mcp(name.clone());
        }
        self.code()
            .and_then(|code| code.read(call))
            .or_else(|| self.read_by_name(call))
            .unwrap_or_else(|| self.read_by_protocol(call))
    }

    /// Nobody has said what an unknown agent's tool does, so it may change anything.
    fn read_by_protocol(&self, call: &ToolCall) -> Action {
        match reading::by_protocol(call) {
            Action::Tool { name, .. } if self.is_generic() => Action::Tool {
                name,
                changes_files: true,
            },
            action => action,
        }
    }

    fn tool_of(&self, call: &ToolCall) -> Option<&Tool> {
        self.manifest.tool(&call.tool.as_ref()?.text)
    }

    /// The pointers of its tool that lead to nothing in this call. `None` if `[tools]` lacks the tool.
    pub(crate) fn dead_pointers(&self, call: &ToolCall) -> Option<Vec<String>> {
        let needed = self.tool_of(call)?.needs().into_iter();
        let dead = needed.filter(|pointer| pointer.find(&call.input).is_empty());
        Some(dead.map(ToString::to_string).collect())
    }

    /// Whether the call starts a subagent whose actions would not come to the gate.
    pub(crate) fn loses_sight_in(&self, call: &ToolCall) -> bool {
        self.manifest.subagents == SubagentReach::Ungated
            && matches!(self.tool_of(call), Some(Tool::Subagent { .. }))
    }

    /// Each command of the call, if it has several.
    pub(crate) fn separate_lines(&self, call: &ToolCall) -> Vec<String> {
        let lines = self.tool_of(call).map(|tool| tool.lines(call));
        lines.filter(|lines| lines.len() > 1).unwrap_or_default()
    }

    /// Shows an edit as a diff where the agent has sent none.
    pub(crate) fn add_diffs(&self, call: &mut ToolCall, absolute: impl Fn(&Path) -> PathBuf) {
        let Some(tool) = self.tool_of(call).filter(|_| call.diffs().next().is_none()) else {
            return;
        };
        let mut diffs = tool.diffs(call);
        for diff in &mut diffs {
            diff.path = absolute(&reading::path(call, &diff.path))
                .display()
                .to_string();
        }
        if !diffs.is_empty() {
            call.content = diffs
                .into_iter()
                .map(Matter::Diff)
                .map(Content::of)
                .collect();
        }
    }

    /// What rules and searches need of a call, besides what it would do.
    pub(crate) fn tool_use(&self, call: &ToolCall) -> ToolUse {
        let name = call.tool.as_ref().map_or(&call.name, |tool| &tool.text);
        let tool = self.manifest.tool(name);
        let browsing = match tool {
            Some(tool) => tool.browsing(call),
            None => self
                .code()
                .and_then(|code| code.browsing(call))
                .or_else(|| reading::browsing(call)),
        };
        ToolUse {
            lookalikes: if self.is_generic() {
                lookalikes::of(call)
            } else {
                Vec::new()
            },
            name: Some(name.clone()).filter(|name| !name.is_empty()),
            parameters: reading::parameters(call),
            browsing,
            secrets: tool.map(|tool| tool.secrets().to_vec()).unwrap_or_default(),
        }
    }

    /// Whether its model learns at once why a call was denied.
    pub(crate) fn explains_denials(&self) -> bool {
        self.manifest.request.denial != Denial::Prompt || self.manifest.hook.is_some()
    }

    fn read_by_name(&self, call: &ToolCall) -> Option<Action> {
        let Manifest {
            call: reading,
            subagents,
            ..
        } = &self.manifest;
        let name = &call.tool.as_ref()?.text;
        if let Some(tool) = self.manifest.tool(name) {
            let action = tool.read(name, call, *subagents != SubagentReach::Ungated);
            // Of a built-in agent it is known which arguments it honours.
            return Some(if self.is_users() {
                reading::with_usual_arguments(action, call)
            } else {
                action
            });
        }
        if reading.bookkeeping.contains(name) {
            return Some(Action::Bookkeeping(name.clone()));
        }
        if name.starts_with("mcp__") {
            return Some(Action::mcp(name.clone()));
        }
        if let Some(action) = reading.mcp.as_ref().and_then(|pattern| pattern.read(name)) {
            return Some(action);
        }
        (reading.unlisted == Unlisted::ByName).then(|| Action::tool(name))
    }

    pub(crate) fn extension(&self) -> Option<&'static dyn Extension> {
        self.code()?.extension()
    }

    /// A new one, for one connection.
    pub(crate) fn classifier(&self) -> Option<Box<dyn Classifier>> {
        self.code()?.classifier()
    }

    pub(crate) fn has_classifier(&self) -> bool {
        self.classifier().is_some()
    }

    pub(crate) fn has_relay(&self) -> bool {
        self.code().is_some_and(Code::has_relay)
    }

    fn code(&self) -> Option<&'static dyn Code> {
        Some(match self.manifest.code? {
            CodeName::Codex => &codex::Codex,
            CodeName::Gemini => &gemini::Gemini,
            CodeName::Grok => &grok::Grok,
        })
    }
}
