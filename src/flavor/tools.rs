//! A manifest's `[call]` and `[tools]`: how a call names its tool, and what each tool does.

use std::path::PathBuf;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::Value;

use super::edits::Condition;
use super::reading;
use crate::message::{ToolCall, UNREADABLE_PATH};
use crate::policy::{Action, Browsing};
use crate::wire::Pointer;

/// Pointers here are into a tool call as the agent sends it.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CallReading {
    /// The places of the tool's name, best first.
    pub(crate) name: Vec<Pointer>,
    /// The name ends ahead of this text.
    pub(crate) name_until: Option<String>,
    /// Later messages put something else in the name's place, as opencode does with its titles.
    pub(crate) keeps_first_name: bool,
    /// Further places of the tool's arguments, for a call that lacks them in the usual one.
    pub(crate) input: Vec<Pointer>,
    /// Holds for a subagent's call, where subagents have no session of their own.
    pub(crate) delegated: Option<Condition>,
    /// Holds for the end of a call that the agent refused by itself, whatever its status.
    pub(crate) never_ran: Option<Condition>,
    pub(crate) mcp_at: Option<McpPlaces>,
    pub(super) mcp: Option<McpPattern>,
    pub(super) complete_when: Completeness,
    pub(super) unlisted: Unlisted,
    /// Tools that touch only the agent's own state.
    pub(super) bookkeeping: Vec<String>,
}

impl Default for CallReading {
    fn default() -> Self {
        Self {
            name: vec![Pointer::to("name")],
            name_until: None,
            keeps_first_name: false,
            input: Vec::new(),
            delegated: None,
            never_ran: None,
            mcp_at: None,
            mcp: None,
            complete_when: Completeness::Requested,
            unlisted: Unlisted::ByName,
            bookkeeping: Vec::new(),
        }
    }
}

/// When the agent has said all that there is to say of a call.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Completeness {
    Requested,
    InProgress,
}

/// How a named tool is read that the manifest does not list.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Unlisted {
    ByName,
    ByKind,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct McpPlaces {
    pub(crate) server: Pointer,
    pub(crate) tool: Pointer,
}

/// How the agent spells the name of an MCP tool, as in `mcp_SERVER.TOOL`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct McpPattern {
    prefix: String,
    separator: String,
}

impl TryFrom<String> for McpPattern {
    type Error = &'static str;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        match pattern
            .strip_suffix("TOOL")
            .and_then(|start| start.split_once("SERVER"))
        {
            Some((prefix, separator)) if !separator.is_empty() => Ok(Self {
                prefix: prefix.to_owned(),
                separator: separator.to_owned(),
            }),
            _ => Err("spell a name with the words SERVER and TOOL, as in \"mcp_SERVER.TOOL\""),
        }
    }
}

impl McpPattern {
    /// Either name may hold the separator, so every way to split them is kept.
    pub(super) fn read(&self, name: &str) -> Option<Action> {
        if name.contains(' ') {
            return None;
        }
        let rest = name.strip_prefix(&self.prefix)?;
        let mut readings = IndexSet::new();
        for (at, separator) in rest.match_indices(&self.separator) {
            readings.insert(format!(
                "mcp__{}__{}",
                &rest[..at],
                &rest[at + separator.len()..]
            ));
        }
        let mut readings = readings.into_iter();
        Some(Action::Mcp {
            name: readings.next()?,
            aliases: readings.collect(),
            reads: None,
        })
    }
}

/// What a tool does. Pointers here are into its arguments. The empty braces make an unknown key an
/// error.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Tool {
    Execute {
        command: Pointer,
        cwd: Option<Pointer>,
        /// What the gate's own code inside the agent puts ahead of a command.
        #[serde(default)]
        without_prefix: String,
    },
    Read {
        #[serde(default)]
        paths: Vec<Pointer>,
        /// The names of files that the agent asks about by default. `!` makes an exception.
        #[serde(default)]
        secrets: Vec<String>,
    },
    Search {
        #[serde(default)]
        paths: Vec<Pointer>,
        /// A pattern for the names of files.
        pattern: Option<Pointer>,
        /// One of ripgrep's names for a kind of file.
        file_type: Option<Pointer>,
    },
    /// Finds files by their names, and reads none.
    List {
        #[serde(default)]
        paths: Vec<Pointer>,
        pattern: Option<Pointer>,
    },
    Edit {
        #[serde(default)]
        paths: Vec<Pointer>,
    },
    Fetch {
        url: Pointer,
    },
    WebSearch {},
    Skill {
        name: Pointer,
    },
    /// Calls the MCP tool that `name` gives as `server__tool`.
    Mcp {
        name: Pointer,
    },
    /// Reads a resource of an MCP server.
    McpResource {
        server: Pointer,
        uri: Pointer,
    },
    Subagent {
        /// Which kind of subagent it starts.
        name: Option<Pointer>,
        /// The kind that it starts otherwise.
        default_name: Option<String>,
        changes_files: Option<Condition>,
    },
    /// Changes files that it does not name.
    Change {
        /// Where its result names the folder in which the agent works from then on. These point
        /// into the call.
        #[serde(default)]
        moves_to: Vec<Mention>,
    },
    EnterPlan {},
    LeavePlan {},
    Question {},
}

/// A place that holds a text, whole or between two others.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mention {
    pub(crate) at: Pointer,
    between: Option<(String, String)>,
}

impl Mention {
    pub(crate) fn in_text<'t>(&self, text: &'t str) -> Option<&'t str> {
        match &self.between {
            Some((start, end)) => Some(text.split_once(start)?.1.split_once(end)?.0),
            None => Some(text),
        }
    }
}

impl Tool {
    pub(super) fn read(&self, name: &str, call: &ToolCall, gates_subagents: bool) -> Action {
        let text = |pointer: &Pointer| texts(pointer, call).into_iter().next();
        match self {
            Self::Execute {
                command,
                cwd,
                without_prefix,
            } => {
                let folder = cwd.as_ref().and_then(text).or(call.folder.clone());
                match &command.find(&call.input)[..] {
                    [Value::String(line)] if !line.is_empty() => {
                        let line = line.strip_prefix(without_prefix).unwrap_or(line);
                        Action::run(line, folder.as_deref())
                    }
                    [] | [_] => Action::RunUnseen {
                        title: call.title.clone(),
                    },
                    // Joined, one command could quote the next, so they are never proved.
                    _ => Action::RunUnseen {
                        title: texts(command, call).join("\n"),
                    },
                }
            }
            Self::Read { paths, .. } => Action::Read(paths_or_all(paths, call)),
            Self::Edit { paths } => Action::Edit(paths_or_all(paths, call)),
            Self::Search { paths, pattern, .. } | Self::List { paths, pattern } => {
                let paths = searched(paths, call);
                reading::search(call, paths, pattern.as_ref().and_then(text).as_deref())
            }
            Self::Fetch { url } => Action::Fetch(texts(url, call)),
            Self::WebSearch {} => Action::WebSearch,
            Self::Skill { name } => Action::Skill(text(name).unwrap_or_default()),
            Self::Mcp { name } => Action::mcp(format!("mcp__{}", text(name).unwrap_or_default())),
            Self::McpResource { server, uri } => Action::mcp_resource(
                &text(server).unwrap_or_default(),
                &text(uri).unwrap_or_default(),
            ),
            Self::Subagent {
                name,
                default_name,
                changes_files,
            } => Action::Delegate {
                name: name.as_ref().and_then(text).or(default_name.clone()),
                reaches_gate: gates_subagents
                    && !changes_files
                        .as_ref()
                        .is_some_and(|condition| condition.holds(&call.input)),
            },
            Self::Change { .. } => Action::Tool {
                name: name.into(),
                changes_files: true,
            },
            Self::EnterPlan {} => Action::EnterPlan,
            Self::LeavePlan {} => Action::LeavePlan,
            Self::Question {} => Action::Question(call.title.clone()),
        }
    }

    pub(super) fn secrets(&self) -> &[String] {
        match self {
            Self::Read { secrets, .. } => secrets,
            _ => &[],
        }
    }

    pub(super) fn browsing(&self, call: &ToolCall) -> Option<Browsing> {
        let text = |pointer: &Option<Pointer>| texts(pointer.as_ref()?, call).pop();
        match self {
            Self::Search {
                pattern, file_type, ..
            } => Some(Browsing::search(
                text(pattern).as_deref(),
                text(file_type).as_deref(),
            )),
            Self::List { .. } => Some(Browsing::Names),
            _ => None,
        }
    }
}

fn texts(pointer: &Pointer, call: &ToolCall) -> Vec<String> {
    let found = pointer.find(&call.input);
    let texts = found
        .iter()
        .filter_map(Value::as_str)
        .filter(|text| !text.is_empty());
    texts.map(str::to_owned).collect()
}

fn paths_at(pointers: &[Pointer], call: &ToolCall) -> Vec<PathBuf> {
    let found = pointers
        .iter()
        .flat_map(|pointer| pointer.find(&call.input));
    let named = found.filter(|value| value != "");
    named
        .map(|value| reading::path(call, value.as_str().unwrap_or(UNREADABLE_PATH)))
        .collect()
}

/// Without its own argument a tool searches the working folder, whatever else the call names.
fn searched(pointers: &[Pointer], call: &ToolCall) -> Vec<PathBuf> {
    let mut paths = paths_or_all(pointers, call);
    if !pointers.is_empty() && paths_at(pointers, call).is_empty() {
        paths.insert(0, reading::path(call, "."));
    }
    paths
}

/// Where the pointers lead to no path, every path that the call names counts.
fn paths_or_all(pointers: &[Pointer], call: &ToolCall) -> Vec<PathBuf> {
    let paths = paths_at(pointers, call);
    if paths.is_empty() {
        reading::paths(call)
    } else {
        paths
    }
}
