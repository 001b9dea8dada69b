//! A manifest's `[[saved_rules]]`: where an agent's settings name the tools to allow, ask about or deny.

use serde::Deserialize;
use serde_json::Value;

use super::edits::Condition;
use super::tools::McpPattern;
use crate::policy::List;
use crate::wire::Pointer;

/// One kind of entry in a settings file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedRules {
    pub(super) list: SavedList,
    #[serde(flatten)]
    tools: SavedTools,
    /// A condition on a tool's settings.
    when: Option<Condition>,
    /// Into a tool's settings: the starts of commands, the paths or the hosts that it is about.
    arguments: Option<Pointer>,
    /// How the file spells an MCP tool, if not as a call does.
    pub(super) mcp: Option<McpPattern>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum SavedList {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SavedTools {
    /// Leads to their names.
    Names(Pointer),
    /// Leads to a table with the settings of each, under its name.
    Table(Pointer),
    /// This one. The whole file is its settings.
    Tool(String),
}

impl SavedRules {
    /// Each tool that `file` has such a rule for, with the argument if the rule is not about all of it.
    pub(super) fn find(&self, file: &Value) -> Vec<(String, Option<String>)> {
        let texts = |pointer: &Pointer, root: &Value| -> Vec<String> {
            let found = pointer.find(root);
            found
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect()
        };
        let tools: Vec<(String, Value)> = match &self.tools {
            SavedTools::Names(names) => texts(names, file)
                .into_iter()
                .map(|name| (name, Value::Null))
                .collect(),
            SavedTools::Table(table) => table
                .find(file)
                .iter()
                .filter_map(Value::as_object)
                .flat_map(Clone::clone)
                .collect(),
            SavedTools::Tool(name) => vec![(name.clone(), file.clone())],
        };
        let mut found = Vec::new();
        for (name, settings) in tools {
            match &self.arguments {
                _ if self
                    .when
                    .as_ref()
                    .is_some_and(|when| !when.holds(&settings)) => {}
                Some(arguments) => found.extend(
                    texts(arguments, &settings)
                        .into_iter()
                        .map(|it| (name.clone(), Some(it))),
                ),
                None => found.push((name, None)),
            }
        }
        found
    }
}

impl From<SavedList> for List {
    fn from(list: SavedList) -> Self {
        match list {
            SavedList::Allow => Self::Allow,
            SavedList::Ask => Self::Ask,
            SavedList::Deny => Self::Deny,
        }
    }
}
