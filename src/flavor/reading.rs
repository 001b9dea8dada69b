//! Reads a tool call by the protocol alone, and the parts of a call that every reading needs.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::Value;

use crate::message::{AgentQuestion, ToolCall, ToolKind};
use crate::policy::{Action, Browsing, Folder};
use crate::shell;
use crate::wire::items;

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

pub(crate) fn by_protocol(call: &ToolCall) -> Action {
    use ToolKind::{Delete, Edit, Execute, Fetch, Move, Read, Search, SwitchMode, Think};
    let url = call.text("url");
    let fetch = || Action::Fetch(url.map(str::to_owned).into_iter().collect());
    match (call.kind, command_line(&call.input)) {
        _ if call.name.starts_with("mcp__") => Action::mcp(call.name.clone()),
        (Some(SwitchMode), _) => Action::LeavePlan,
        (Some(Edit | Delete | Move), _) => Action::Edit(paths(call)),
        (_, Some(line)) => run(call, line),
        (Some(Execute), None) => Action::RunUnseen {
            title: call.title.clone(),
        },
        _ if call.diffs().next().is_some() => Action::Edit(paths(call)),
        (Some(Fetch), _) => fetch(),
        (Some(Read | Search), _) if url.is_some() => fetch(),
        (Some(Read), _) => Action::Read(paths(call)),
        (Some(Search), _) => search(call, paths(call), call.text("glob")),
        _ if !call.name.is_empty() => Action::tool(&call.name),
        (kind, _) if !call.title.is_empty() && (call.has_input() || kind == Some(Think)) => {
            Action::tool(&call.title)
        }
        _ => Action::Unidentified {
            title: call.title.clone(),
        },
    }
}

/// The paths in locations, diffs and the input together.
pub(super) fn paths(call: &ToolCall) -> Vec<PathBuf> {
    let mut found: Vec<&str> = call.located.iter().map(String::as_str).collect();
    gather_paths(&call.input, false, &mut found);
    let paths: IndexSet<PathBuf> = found
        .into_iter()
        .flat_map(|named| readings(call, named))
        .collect();
    paths.into_iter().collect()
}

/// Each file that an agent may mean by `named`. Some trim a path, and some know no `file:` URLs.
pub(super) fn readings(call: &ToolCall, named: &str) -> Vec<PathBuf> {
    let trimmed = named.trim_matches(|c: char| c.is_whitespace() || c.is_control());
    let mut found = vec![path(call, named)];
    if trimmed != named {
        found.push(path(call, trimmed));
    }
    if trimmed.contains("..") && file_url(trimmed).is_some() {
        found.push(path(call, &format!("./{trimmed}")));
    }
    found.dedup();
    found
}

fn file_url(text: &str) -> Option<url::Url> {
    url::Url::parse(text)
        .ok()
        .filter(|url| url.scheme() == "file")
}

/// A path or a `file:` URL, as the call means it.
pub(super) fn path(call: &ToolCall, named: &str) -> PathBuf {
    let path = file_url(named)
        .and_then(|url| url.to_file_path().ok())
        .unwrap_or_else(|| named.into());
    if path.starts_with("~") {
        return path;
    }
    Path::new(call.folder.as_deref().unwrap_or_default()).join(path)
}

/// A search names no path when it means the working folder. A pattern for file names may leave
/// that folder.
pub(super) fn search(call: &ToolCall, mut paths: Vec<PathBuf>, pattern: Option<&str>) -> Action {
    if paths.is_empty() {
        paths.push(path(call, "."));
    }
    match pattern {
        Some(pattern) if pattern.starts_with('~') => paths.push(pattern.into()),
        Some(pattern) if pattern.starts_with('/') || pattern.contains("..") => {
            paths.push(paths[0].join(pattern));
        }
        _ => {}
    }
    Action::Read(paths)
}

pub(super) fn browsing(call: &ToolCall) -> Option<Browsing> {
    (call.kind == Some(ToolKind::Search)).then(|| Browsing::search(call.text("glob"), None))
}

pub(super) fn parameters(call: &ToolCall) -> Vec<(String, String)> {
    let scalar = |(key, value): (&String, &Value)| match value {
        Value::String(text) => Some((key.clone(), text.clone())),
        Value::Bool(_) | Value::Number(_) => Some((key.clone(), value.to_string())),
        _ => None,
    };
    call.input
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(scalar)
        .collect()
}

/// Reads `[{question, options: [{label}]}]`, the shape that Grok and Qwen share.
pub(crate) fn questions(list: &Value) -> Vec<AgentQuestion> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let question = |entry: &Value| AgentQuestion {
        text: text(&entry["question"]),
        answers: items(&entry["options"])
            .iter()
            .map(|option| text(&option["label"]))
            .collect(),
    };
    items(list).iter().map(question).collect()
}

/// The command as one line, whether it came as text or as a list of arguments.
fn command_line(input: &Value) -> Option<String> {
    let arguments = words(&input["args"])?;
    let (line, argv) = match first_of(input, &["command", "cmd"])? {
        Value::String(line) if arguments.is_empty() => (line.clone(), as_argv(line)),
        // Editors hand this to a shell, so the command is not quoted.
        Value::String(command) => {
            let line = format!("{command} {}", shell::quote(&arguments));
            (line, [vec![command.clone()], arguments].concat())
        }
        list => {
            let argv = [words(list)?, arguments].concat();
            (shell::quote(&argv), argv)
        }
    };
    // The shell that an agent wraps each command in is how it travels, not what it does.
    let line = shell::unwrap_shell(&argv).map_or(line, str::to_owned);
    (!line.trim().is_empty()).then_some(line)
}

fn words(list: &Value) -> Option<Vec<String>> {
    items(list)
        .iter()
        .map(|word| word.as_str().map(str::to_owned))
        .collect()
}

fn first_of<'v>(input: &'v Value, keys: &[&str]) -> Option<&'v Value> {
    keys.iter()
        .map(|key| &input[key])
        .find(|value| !value.is_null())
}

/// The words of `line`, if it may be a shell with `-c`, and is one command of literal words.
fn as_argv(line: &str) -> Vec<String> {
    if !line.contains("c ") {
        return Vec::new();
    }
    shell::literal_words(line).unwrap_or_default()
}

/// Counts the folder, variables and further words of a command too, where they go by their usual
/// names and the manifest has not read them.
pub(super) fn with_usual_arguments(action: Action, call: &ToolCall) -> Action {
    let Action::Run { line, folder, env } = action else {
        return action;
    };
    if !items(&call.input["args"]).is_empty() {
        return Action::RunUnseen {
            title: format!("{line} {}", call.input["args"]),
        };
    }
    let is_default = folder == Folder::At(path(call, ""));
    Action::Run {
        line,
        folder: if is_default {
            usual_folder(call)
        } else {
            folder
        },
        env: if env.is_empty() {
            usual_variables(call)
        } else {
            env
        },
    }
}

fn run(call: &ToolCall, line: String) -> Action {
    Action::Run {
        line,
        folder: usual_folder(call),
        env: usual_variables(call),
    }
}

fn usual_folder(call: &ToolCall) -> Folder {
    match first_of(&call.input, &["cwd", "workdir", "directory"]) {
        Some(Value::String(named)) => Folder::At(path(call, named)),
        Some(_) => Folder::Unknown,
        None => Folder::At(path(call, "")),
    }
}

fn usual_variables(call: &ToolCall) -> Vec<String> {
    variables(&call.input["env"])
}

/// `NAME=value` for each of a table, or of a list of names and values.
pub(super) fn variables(given: &Value) -> Vec<String> {
    let assign =
        |name: &str, value: &Value| format!("{name}={}", value.as_str().unwrap_or_default());
    match given {
        Value::Object(variables) => variables
            .iter()
            .map(|(name, value)| assign(name, value))
            .collect(),
        list => items(list)
            .iter()
            .map(|entry| assign(entry["name"].as_str().unwrap_or("?"), &entry["value"]))
            .collect(),
    }
}

fn gather_paths<'v>(value: &'v Value, names_paths: bool, found: &mut Vec<&'v str>) {
    match value {
        Value::String(path) if names_paths && !path.is_empty() => found.push(path),
        Value::Array(values) => {
            for value in values {
                gather_paths(value, names_paths, found);
            }
        }
        Value::Object(members) => {
            for (key, value) in members {
                if key.starts_with('/') {
                    found.push(key);
                }
                let name = key.to_lowercase();
                let is_path = PATH_KEYS.contains(&name.as_str())
                    || PATH_KEY_ENDINGS.iter().any(|end| name.ends_with(end));
                gather_paths(value, is_path, found);
            }
        }
        _ => {}
    }
}
