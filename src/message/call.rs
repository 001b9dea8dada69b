//! One tool call, merged from every message that describes it.

use std::rc::Rc;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{CallId, SessionId};

/// Stands for a path that is there but cannot be read. It is in no workspace.
pub(crate) const UNREADABLE_PATH: &str = "/<unreadable path>";

#[derive(Clone, Debug, Default)]
pub(crate) struct ToolCall {
    pub(crate) id: CallId,
    /// The name that the protocol has a place for.
    pub(crate) name: String,
    /// The name in the places that the agent's manifest lists.
    pub(crate) tool: Option<ToolName>,
    /// `mcp__server__tool`, from an agent that names the two apart.
    pub(crate) mcp: Option<String>,
    pub(crate) kind: Option<ToolKind>,
    pub(crate) title: String,
    /// A request may say less of the tool than the announcement did.
    pub(crate) first_title: String,
    /// The tool's arguments, whose shape is the tool's own.
    pub(crate) input: Value,
    /// The agent left the input out of a message for its size.
    pub(crate) is_input_cut: bool,
    pub(crate) content: Vec<Rc<Content>>,
    /// The paths of every location and diff so far.
    pub(crate) located: IndexSet<String>,
    /// Where relative paths start, if not in the session's folder.
    pub(crate) folder: Option<String>,
    pub(crate) is_in_progress: bool,
    /// A hook has said all of it.
    pub(crate) is_hooked: bool,
    /// A subagent made it.
    pub(crate) is_delegated: bool,
}

/// What one message says about a call. An empty value says nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct CallPatch {
    pub(crate) name: String,
    pub(crate) tool: Option<ToolName>,
    pub(crate) mcp: Option<String>,
    pub(crate) kind: Option<ToolKind>,
    pub(crate) title: String,
    pub(crate) input: Value,
    pub(crate) is_input_cut: bool,
    pub(crate) content: Vec<Rc<Content>>,
    pub(crate) locations: Vec<String>,
    pub(crate) status: Option<Status>,
    pub(crate) is_hooked: bool,
    pub(crate) is_delegated: bool,
    /// The agent refused it by itself.
    pub(crate) never_ran: bool,
    /// The call has made the agent work in this folder.
    pub(crate) moves_to: Option<String>,
}

/// A message that announces a call, or says more about it.
#[derive(Clone, Debug)]
pub(crate) struct CallUpdate {
    pub(crate) session: SessionId,
    pub(crate) call: CallId,
    pub(crate) is_announcement: bool,
    pub(crate) patch: CallPatch,
}

#[derive(Clone, Debug)]
pub(crate) struct ToolName {
    pub(crate) text: String,
    /// Which of the manifest's places it was found in. A name from an earlier place is preferred.
    pub(crate) place: usize,
    /// No later name replaces it.
    pub(crate) is_final: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Think,
    Fetch,
    SwitchMode,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    Pending,
    InProgress,
    Completed,
    Failed,
}

/// One item of what a call shows.
#[derive(Debug)]
pub(crate) struct Content {
    pub(crate) matter: Matter,
    /// The item as the agent spelt it, to be shown to the editor unchanged.
    pub(crate) verbatim: Option<String>,
}

#[derive(Debug)]
pub(crate) enum Matter {
    Diff(Diff),
    /// Text, or with `None` another block of a message, such as an image.
    Block(Option<String>),
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Diff {
    pub(crate) path: String,
    pub(crate) old_text: Option<String>,
    pub(crate) new_text: Option<String>,
    /// What becomes of the file, where the agent says so: Codex's `add`, `update` or `delete`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<String>,
}

impl CallUpdate {
    pub(crate) fn is_end(&self) -> bool {
        matches!(self.patch.status, Some(Status::Completed | Status::Failed))
    }
}

impl CallPatch {
    /// Those of its locations and its diffs.
    fn paths(&self) -> impl Iterator<Item = &String> {
        let changed = self.content.iter().filter_map(|item| item.diff());
        self.locations.iter().chain(changed.map(|diff| &diff.path))
    }
}

impl Content {
    /// An item that the agent did not spell as content itself.
    pub(crate) fn of(matter: Matter) -> Rc<Self> {
        Rc::new(Self {
            matter,
            verbatim: None,
        })
    }

    pub(crate) fn diff(&self) -> Option<&Diff> {
        match &self.matter {
            Matter::Diff(diff) => Some(diff),
            _ => None,
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match &self.matter {
            Matter::Block(text) => text.as_deref(),
            _ => None,
        }
    }
}

impl ToolCall {
    pub(crate) fn new(id: CallId) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    pub(crate) fn merge(&mut self, patch: &CallPatch) {
        if !patch.name.is_empty() {
            self.name.clone_from(&patch.name);
        }
        if !patch.title.is_empty() {
            self.title.clone_from(&patch.title);
        }
        if self.first_title.is_empty() {
            self.first_title.clone_from(&patch.title);
        }
        if let Some(new) = &patch.tool
            && self
                .tool
                .as_ref()
                .is_none_or(|old| !old.is_final && new.place <= old.place)
        {
            self.tool = Some(new.clone());
        }
        if patch.mcp.is_some() {
            self.mcp.clone_from(&patch.mcp);
        }
        if !patch.content.is_empty() {
            self.content.clone_from(&patch.content);
        }
        overlay(&mut self.input, &patch.input);
        self.kind = patch.kind.or(self.kind);
        self.is_input_cut |= patch.is_input_cut;
        self.is_in_progress |= patch.status == Some(Status::InProgress);
        self.is_hooked |= patch.is_hooked;
        self.is_delegated |= patch.is_delegated;

        self.located.extend(patch.paths().cloned());
    }

    /// Whether `patch` says nothing but what is known of this call.
    pub(crate) fn is_restated_by(&self, patch: &CallPatch) -> bool {
        let agrees = |known: &str, said: &str| said.is_empty() || said == known;
        let name = |tool: &Option<ToolName>| tool.as_ref().map(|tool| tool.text.clone());
        agrees(&self.name, &patch.name)
            && agrees(&self.title, &patch.title)
            && (patch.tool.is_none() || name(&patch.tool) == name(&self.tool))
            && (patch.mcp.is_none() || patch.mcp == self.mcp)
            && (patch.kind.is_none() || patch.kind == self.kind)
            && (is_empty(&patch.input) || patch.input == self.input)
            && patch.paths().all(|path| self.located.contains(path))
    }

    pub(crate) fn diffs(&self) -> impl Iterator<Item = &Diff> {
        self.content.iter().filter_map(|item| item.diff())
    }

    /// The input's `key`, if it is text.
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.input[key].as_str().filter(|text| !text.is_empty())
    }

    pub(crate) fn has_input(&self) -> bool {
        self.input
            .as_object()
            .is_some_and(|input| !input.is_empty())
    }
}

/// An empty value never erases what is known.
fn overlay(known: &mut Value, update: &Value) {
    match (known, update) {
        (Value::Object(known), Value::Object(update)) => {
            for (key, value) in update {
                if !is_empty(value) || !known.contains_key(key) {
                    known.insert(key.clone(), value.clone());
                }
            }
        }
        (known, update) if !is_empty(update) => *known = update.clone(),
        _ => {}
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty)
}
