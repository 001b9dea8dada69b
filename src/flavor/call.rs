//! One tool call, merged from every frame that describes it.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::policy::{Action, Folder};
use crate::shell;
use crate::wire::items;

/// Stands for a path that is there but cannot be read. It is in no workspace.
const UNREADABLE_PATH: &str = "/<unreadable path>";

const PATH_KEY_ENDINGS: [&str; 8] = [
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "dir",
    "directory",
    "folder",
];
const PATH_KEYS: [&str; 8] = [
    "source",
    "destination",
    "target",
    "src",
    "dst",
    "dest",
    "from",
    "to",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) kind: String,
    pub(crate) title: String,
    /// Several agents put the tool's name here.
    pub(crate) first_title: String,
    pub(crate) input: Value,
    pub(crate) meta: Value,
    pub(crate) content: Vec<Value>,
    /// From every `locations` and diff so far.
    pub(crate) located: Vec<String>,
    /// Where relative paths start, if not in the session's folder.
    pub(crate) folder: Option<String>,
    /// An update has called it `in_progress`.
    pub(crate) in_progress: bool,
}

impl ToolCall {
    /// Adds what `update` says. An empty value never erases what is known.
    pub(crate) fn merge(&mut self, update: &Value) {
        let fields = [
            ("toolCallId", &mut self.id),
            ("name", &mut self.name),
            ("kind", &mut self.kind),
            ("title", &mut self.title),
        ];
        for (key, field) in fields {
            if let Some(text) = update[key].as_str().filter(|text| !text.is_empty()) {
                text.clone_into(field);
            }
        }
        if self.first_title.is_empty() {
            self.first_title.clone_from(&self.title);
        }
        overlay(&mut self.input, &update["rawInput"]);
        overlay(&mut self.meta, &update["_meta"]);
        self.in_progress |= update["status"] == "in_progress";
        let (locations, content) = (&update["locations"], items(&update["content"]));
        if !content.is_empty() {
            self.content = content.to_vec();
        }
        let malformed = (!locations.is_null() && !locations.is_array()).then_some(&Value::Null);
        for entry in items(locations)
            .iter()
            .chain(malformed)
            .chain(content.iter().filter(|item| item["type"] == "diff"))
        {
            let path = entry["path"]
                .as_str()
                .filter(|path| !path.is_empty())
                .unwrap_or(UNREADABLE_PATH);
            if !self.located.iter().any(|known| known == path) {
                self.located.push(path.to_owned());
            }
        }
    }

    /// The input's `key`, if it is text.
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.input[key].as_str().filter(|text| !text.is_empty())
    }

    /// The paths in locations, diffs and the input together.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        let mut found: Vec<&str> = self.located.iter().map(String::as_str).collect();
        gather_paths(&self.input, false, &mut found);
        let paths: indexmap::IndexSet<PathBuf> =
            found.into_iter().map(|path| self.path(path)).collect();
        paths.into_iter().collect()
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        let path = url::Url::parse(path)
            .ok()
            .filter(|url| url.scheme() == "file")
            .and_then(|url| url.to_file_path().ok())
            .unwrap_or_else(|| path.into());
        if path.starts_with("~") {
            path
        } else {
            Path::new(self.folder.as_deref().unwrap_or_default()).join(path)
        }
    }

    /// A search names no path when it means the working folder. A pattern for file names may leave that folder.
    pub(super) fn search(&self, file_pattern: Option<&str>) -> Action {
        let mut paths = self.paths();
        if paths.is_empty() {
            paths.push(self.path("."));
        }
        let leaving = file_pattern
            .filter(|pattern| pattern.starts_with(['/', '~']) || pattern.contains(".."));
        paths.extend(leaving.map(|pattern| {
            if pattern.starts_with('~') {
                pattern.into()
            } else {
                paths[0].join(pattern)
            }
        }));
        Action::Read(paths)
    }

    /// The input's `command`, in the folder that the input's `folder_key` names.
    pub(super) fn command(&self, folder_key: &str) -> Action {
        match self.text("command") {
            Some(line) => Action::run(line, self.text(folder_key).or(self.folder.as_deref())),
            None => self.unseen(),
        }
    }

    pub(super) fn unseen(&self) -> Action {
        Action::RunUnseen {
            title: self.title.clone(),
        }
    }

    pub(super) fn fetch(&self) -> Action {
        Action::Fetch(self.text("url").map(str::to_owned).into_iter().collect())
    }

    pub(super) fn skill(&self, key: &str) -> Action {
        Action::Skill(self.text(key).unwrap_or_default().to_owned())
    }

    /// Reads the call by the protocol alone.
    pub(super) fn action(&self) -> Action {
        let has_diff = self.content.iter().any(|item| item["type"] == "diff");
        let has_input = self
            .input
            .as_object()
            .is_some_and(|input| !input.is_empty());
        match (self.kind.as_str(), self.command_line()) {
            _ if self.name.starts_with("mcp__") => Action::mcp(self.name.clone()),
            ("switch_mode", _) => Action::LeavePlan,
            ("edit" | "delete" | "move", _) => Action::Edit(self.paths()),
            (_, Some(line)) => self.run(line),
            ("execute", None) => self.unseen(),
            _ if has_diff => Action::Edit(self.paths()),
            ("fetch", _) => self.fetch(),
            ("read" | "search", _) if self.text("url").is_some() => self.fetch(),
            ("read", _) => Action::Read(self.paths()),
            ("search", _) => self.search(self.text("glob")),
            _ if !self.name.is_empty() => Action::tool(&self.name),
            _ if !self.title.is_empty() && (has_input || self.kind == "think") => {
                Action::tool(&self.title)
            }
            _ => Action::Unidentified {
                title: self.title.clone(),
            },
        }
    }

    /// The input's command as one line, whether it came as text or as a list of arguments.
    pub(crate) fn command_line(&self) -> Option<String> {
        let strings = |list: &Value| {
            items(list)
                .iter()
                .map(|word| word.as_str().map(str::to_owned))
                .collect::<Option<Vec<_>>>()
        };
        let arguments = strings(&self.input["args"])?;
        let (line, argv) = match ["command", "cmd"]
            .iter()
            .map(|key| &self.input[key])
            .find(|value| !value.is_null())?
        {
            // Editors hand this to a shell, so it is not quoted.
            Value::String(line) if arguments.is_empty() => (line.clone(), as_argv(line)),
            Value::String(line) => (
                format!("{line} {}", shell::quote(&arguments)),
                [vec![line.clone()], arguments].concat(),
            ),
            list => strings(list)
                .map(|words| [words, arguments].concat())
                .map(|argv| (shell::quote(&argv), argv))?,
        };
        // The shell that an agent wraps each command in is how it travels, not what it does.
        Some(shell::unwrap_shell(&argv).map_or(line, str::to_owned))
            .filter(|line| !line.trim().is_empty())
    }

    fn run(&self, line: String) -> Action {
        let folder = match ["cwd", "workdir", "directory"]
            .iter()
            .map(|key| &self.input[key])
            .find(|value| !value.is_null())
        {
            Some(named) => named
                .as_str()
                .map_or(Folder::Unknown, |path| Folder::At(self.path(path))),
            None => Folder::At(self.path("")),
        };
        let assign =
            |name: &str, value: &Value| format!("{name}={}", value.as_str().unwrap_or_default());
        let env = match &self.input["env"] {
            Value::Object(variables) => variables
                .iter()
                .map(|(name, value)| assign(name, value))
                .collect(),
            list => items(list)
                .iter()
                .map(|entry| assign(entry["name"].as_str().unwrap_or("?"), &entry["value"]))
                .collect(),
        };
        Action::Run { line, folder, env }
    }
}

/// The words of `line`, if it is one command of literal words and nothing else.
fn as_argv(line: &str) -> Vec<String> {
    if !line.contains("c ") {
        return Vec::new();
    }
    shell::literal_words(line).unwrap_or_default()
}

fn overlay(known: &mut Value, update: &Value) {
    let is_empty = |value: &Value| {
        value.is_null() || value == "" || value.as_object().is_some_and(Map::is_empty)
    };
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

fn gather_paths<'v>(value: &'v Value, names_paths: bool, found: &mut Vec<&'v str>) {
    match value {
        Value::String(path) if names_paths && !path.is_empty() => found.push(path),
        Value::Array(values) => values
            .iter()
            .for_each(|value| gather_paths(value, names_paths, found)),
        Value::Object(members) => {
            for (key, value) in members {
                let name = key.to_lowercase();
                found.extend(key.starts_with('/').then_some(key.as_str()));
                let is_path = PATH_KEYS.contains(&name.as_str())
                    || PATH_KEY_ENDINGS.iter().any(|end| name.ends_with(end));
                gather_paths(value, is_path, found);
            }
        }
        _ => {}
    }
}
