//! A manifest's `[call]` and `[tools]`: how a call names its tool, and what each tool does.

use std::path::PathBuf;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::Value;

use super::edits::Condition;
use super::{patch, reading};
use crate::message::{Diff, ToolCall, UNREADABLE_PATH};
use crate::policy::{Action, Browsing, Folder};
use crate::shell::{self, Sight};
use crate::wire::{Pointer, items};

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
    /// Its updates ahead of a call's announcement say nothing that its request does not.
    pub(crate) announces_late: bool,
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
            announces_late: false,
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
        command: Pointers,
        cwd: Option<Pointer>,
        /// A table of the variables that it is run with.
        env: Option<Pointer>,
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
        /// It fetches a path that is a web address.
        #[serde(default)]
        takes_urls: bool,
    },
    Search {
        #[serde(default)]
        paths: Vec<Pointer>,
        /// A pattern for the names of files.
        pattern: Option<Pointer>,
        /// One of ripgrep's names for a kind of file.
        file_type: Option<Pointer>,
        /// It also takes one text for several paths.
        #[serde(default)]
        splits_paths: bool,
        /// It searches the working folder, whatever the call names.
        #[serde(default)]
        everywhere: bool,
        /// Holds if it also reads what ripgrep would skip.
        reads_ignored: Option<Condition>,
    },
    /// Finds files by their names, and reads none.
    List {
        #[serde(default)]
        paths: Vec<Pointer>,
        pattern: Option<Pointer>,
        #[serde(default)]
        splits_paths: bool,
    },
    Edit {
        #[serde(default)]
        paths: Vec<Pointer>,
        /// The text that is replaced and the text that is written, if the agent sends no diff.
        old: Option<Pointer>,
        new: Option<Pointer>,
    },
    Patch {
        text: Pointer,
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
    /// Touches only the agent's own state.
    Bookkeeping {},
    /// None of these, whatever its name looks like.
    Other {},
    EnterPlan {},
    LeavePlan {},
    Question {},
}

/// One pointer, or several of which the first counts that leads to anything.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Pointers(Vec<Pointer>);

impl TryFrom<Value> for Pointers {
    type Error = serde_json::Error;

    fn try_from(given: Value) -> Result<Self, Self::Error> {
        let list = if given.is_array() {
            given
        } else {
            vec![given].into()
        };
        serde_json::from_value(list).map(Self)
    }
}

impl Pointers {
    fn find(&self, root: &Value) -> Vec<Value> {
        let mut found = self.0.iter().map(|pointer| pointer.find(root));
        found.find(|values| !values.is_empty()).unwrap_or_default()
    }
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
                env,
                without_prefix,
            } => {
                let folder = cwd
                    .as_ref()
                    .and_then(text)
                    .or(call.folder.clone())
                    .unwrap_or_default();
                let run = |line: &str| Action::Run {
                    line: line.to_owned(),
                    // Some agents trim it.
                    folder: if folder.trim() == folder {
                        Folder::At(folder.into())
                    } else {
                        Folder::Unknown
                    },
                    env: env
                        .iter()
                        .flat_map(|env| env.find(&call.input))
                        .flat_map(|it| reading::variables(&it))
                        .collect(),
                };
                match &command.find(&call.input)[..] {
                    [Value::String(line)] if !line.is_empty() => {
                        let line = line.strip_prefix(without_prefix).unwrap_or(line);
                        run(line)
                    }
                    [] | [Value::String(_)] => Action::RunUnseen {
                        title: call.title.clone(),
                    },
                    several => match as_one_line(several) {
                        Some(line) => run(&line),
                        None => Action::RunUnseen {
                            title: several
                                .iter()
                                .map(as_command)
                                .collect::<Vec<_>>()
                                .join("\n"),
                        },
                    },
                }
            }
            Self::Read {
                paths, takes_urls, ..
            } => {
                match paths
                    .iter()
                    .filter_map(text)
                    .find(|it| *takes_urls && is_web_address(it))
                {
                    Some(url) => Action::Fetch(vec![url]),
                    None => Action::Read(paths_or_all(paths, call)),
                }
            }
            Self::Edit { paths, .. } => Action::Edit(paths_or_all(paths, call)),
            Self::Patch { .. } => {
                let named = self
                    .diffs(call)
                    .into_iter()
                    .map(|diff| reading::path(call, &diff.path));
                Action::Edit(named.collect::<IndexSet<_>>().into_iter().collect())
            }
            Self::Search {
                everywhere: true, ..
            } => reading::search(call, Vec::new(), None),
            Self::Search {
                paths,
                pattern,
                splits_paths,
                ..
            }
            | Self::List {
                paths,
                pattern,
                splits_paths,
            } => {
                let words = words_at(paths, call).filter(|_| *splits_paths);
                let paths = searched(paths, call).into_iter().chain(words).collect();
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
            Self::Bookkeeping {} => Action::Bookkeeping(name.into()),
            Self::Other {} => Action::tool(name),
            Self::EnterPlan {} => Action::EnterPlan,
            Self::LeavePlan {} => Action::LeavePlan,
            Self::Question {} => Action::Question(call.title.clone()),
        }
    }

    /// The pointers that every call of it should have something at.
    pub(super) fn needs(&self) -> Vec<&Pointer> {
        match self {
            Self::Execute {
                command: Pointers(only),
                ..
            } if only.len() == 1 => only.iter().collect(),
            Self::Patch { text: one } | Self::Fetch { url: one } => vec![one],
            Self::Read { paths, .. } => paths.iter().take(1).collect(),
            Self::Edit { paths, old, new } => paths.iter().take(1).chain(old).chain(new).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn lines(&self, call: &ToolCall) -> Vec<String> {
        match self {
            Self::Execute { command, .. } => {
                command.find(&call.input).iter().map(as_text).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn diffs(&self, call: &ToolCall) -> Vec<Diff> {
        let all = |pointer: &Pointer| {
            pointer
                .find(&call.input)
                .iter()
                .map(as_text)
                .collect::<Vec<_>>()
        };
        match self {
            Self::Patch { text } => all(text)
                .iter()
                .flat_map(|text| patch::diffs(text))
                .collect(),
            Self::Edit {
                paths,
                old,
                new: Some(new),
            } => {
                let Some(path) = paths.iter().flat_map(all).next() else {
                    return Vec::new();
                };
                let mut old = old.iter().flat_map(all);
                let diff = |new| Diff {
                    path: path.clone(),
                    old_text: old.next(),
                    new_text: Some(new),
                    kind: None,
                };
                all(new).into_iter().map(diff).collect()
            }
            _ => Vec::new(),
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
                reads_ignored: Some(condition),
                ..
            } if condition.holds(&call.input) => Some(Browsing::Somewhere),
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

/// Each command in a shell of its own. `None` if one of them could take the next for its own text.
fn as_one_line(commands: &[Value]) -> Option<String> {
    let subshell = |command: &Value| {
        let line = command.as_str()?.trim();
        let is_whole = shell::analyse(line)
            .doubt
            .is_none_or(|doubt| doubt.sight < Sight::Unparsed);
        let end = if line.contains('#') { "\n" } else { " " };
        (is_whole && !line.contains("<<") && !line.ends_with('\\'))
            .then(|| format!("( {line}{end})"))
    };
    Some(
        commands
            .iter()
            .map(subshell)
            .collect::<Option<Vec<_>>>()?
            .join("\n"),
    )
}

/// A command may come as a program and its arguments.
fn as_command(value: &Value) -> String {
    match value["command"].as_str() {
        Some(program) => format!(
            "{program} {}",
            shell::quote(
                &items(&value["args"])
                    .iter()
                    .map(as_text)
                    .collect::<Vec<_>>()
            )
        ),
        None => as_text(value),
    }
}

fn is_web_address(text: &str) -> bool {
    url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

fn as_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn texts(pointer: &Pointer, call: &ToolCall) -> Vec<String> {
    let found = pointer.find(&call.input);
    let texts = found
        .iter()
        .filter_map(Value::as_str)
        .filter(|text| !text.is_empty());
    texts.map(str::to_owned).collect()
}

/// A list counts as its elements.
fn values_at(pointers: &[Pointer], call: &ToolCall) -> Vec<Value> {
    let found = pointers
        .iter()
        .flat_map(|pointer| pointer.find(&call.input));
    let flat = found.flat_map(|value| match value {
        Value::Array(several) => several,
        one => vec![one],
    });
    flat.filter(|value| value != "").collect()
}

fn paths_at(pointers: &[Pointer], call: &ToolCall) -> Vec<PathBuf> {
    let named = values_at(pointers, call).into_iter();
    named
        .flat_map(|value| reading::readings(call, value.as_str().unwrap_or(UNREADABLE_PATH)))
        .collect()
}

/// The words of each path that has several.
fn words_at(pointers: &[Pointer], call: &ToolCall) -> impl Iterator<Item = PathBuf> {
    let mut words = Vec::new();
    for value in values_at(pointers, call) {
        let text = as_text(&value);
        let pieces = text.split(|c: char| c.is_whitespace() || ",;\"'".contains(c));
        let own = pieces.filter(|word| !word.is_empty() && *word != text);
        words.extend(own.map(|word| reading::path(call, word)));
    }
    words.into_iter()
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
