//! What a person has done without a recording: the session files of Claude Code and Codex, and
//! the gate's own audit log. Each gives its calls, and nothing of the exchange around them.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::Source;
use crate::core::{Decider, Decision};
use crate::message::{CallPatch, ToolName};
use crate::policy::{Action, Mode, Verdict};
use crate::shell;
use crate::wire::{Members, items};

pub(crate) struct PastWork {
    /// The flavor that reads its calls.
    pub(crate) agent: Option<&'static str>,
    pub(crate) calls: Vec<PastCall>,
    /// The lines that could not be read.
    pub(crate) skipped: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct PastCall {
    /// The same in each file that repeats the call, as that of a resumed session does.
    pub(crate) id: String,
    pub(crate) line: usize,
    /// The session's folder, if that is known.
    pub(crate) workspace: Option<PathBuf>,
    pub(crate) folder: Option<String>,
    pub(crate) patch: CallPatch,
    /// Set where no flavor is needed to read it.
    pub(crate) action: Option<Action>,
    /// What the gate made of it, if it was there.
    pub(crate) decided: Option<(Mode, Verdict)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Diarist {
    Claude,
    Codex,
    Gate,
}

impl Diarist {
    fn of(first_line: &str) -> Option<Self> {
        let members = Members::parse(first_line)?;
        let has = |key: &str| members.mentions(key);
        if has("verdict") && has("action") {
            Some(Self::Gate)
        } else if (has("type") && has("payload")) || (has("id") && has("instructions")) {
            Some(Self::Codex)
        } else if has("type") && !first_line.contains("\"transcript_start\"") {
            Some(Self::Claude)
        } else {
            None
        }
    }
}

impl PastWork {
    /// `None`, with nothing taken from `source`, if it is a recording or something else.
    pub(crate) fn read(source: &mut Source) -> Result<Option<Self>, String> {
        let Some(diarist) = Diarist::of(source.peek()?) else {
            return Ok(None);
        };
        let mut work = Self {
            agent: match diarist {
                Diarist::Claude => Some("claude"),
                Diarist::Codex => Some("codex"),
                Diarist::Gate => None,
            },
            calls: Vec::new(),
            skipped: Vec::new(),
        };
        let mut cwd = None;
        while let Some(text) = source.next_text()? {
            let Ok(entry) = serde_json::from_str::<Value>(text) else {
                work.skipped.push(source.line);
                continue;
            };
            let calls = match diarist {
                Diarist::Claude => claudes_calls(&entry, &mut cwd),
                Diarist::Codex => codexs_call(&entry, &mut cwd).into_iter().collect(),
                Diarist::Gate => logged_call(&entry).into_iter().collect(),
            };
            let line = source.line;
            work.calls
                .extend(calls.into_iter().map(|call| PastCall { line, ..call }));
        }
        if diarist == Diarist::Claude {
            for call in &mut work.calls {
                call.workspace.clone_from(&cwd);
            }
        }
        Ok(Some(work))
    }
}

/// Each entry names the shell's folder, which moves. `top` becomes the highest of them.
fn claudes_calls(entry: &Value, top: &mut Option<PathBuf>) -> Vec<PastCall> {
    let folder = entry["cwd"].as_str();
    if let Some(folder) = folder.map(Path::new)
        && top.as_ref().is_none_or(|top| top.starts_with(folder))
    {
        *top = Some(folder.to_owned());
    }
    // A subagent's messages come as progress.
    let messages = [&entry["message"], &entry["data"]["message"]["message"]];
    let blocks = messages
        .into_iter()
        .flat_map(|message| items(&message["content"]));
    let call = |block: &Value| {
        let name = block["name"].as_str()?.to_owned();
        Some(PastCall {
            id: block["id"].as_str()?.to_owned(),
            folder: folder.map(str::to_owned),
            patch: CallPatch {
                tool: Some(ToolName {
                    text: name.clone(),
                    place: 0,
                    is_final: true,
                }),
                name,
                input: block["input"].clone(),
                ..CallPatch::default()
            },
            ..PastCall::default()
        })
    };
    blocks
        .filter(|block| block["type"] == "tool_use")
        .filter_map(call)
        .collect()
}

/// Older files have the model's calls alone. In newer ones those may be scripts, and what they ran
/// follows as items.
fn codexs_call(entry: &Value, workspace: &mut Option<PathBuf>) -> Option<PastCall> {
    let payload = entry.get("payload").unwrap_or(entry);
    if entry["type"] == "session_meta" || entry["type"] == "turn_context" {
        *workspace = payload["cwd"].as_str().map(Into::into).or(workspace.take());
    }
    let item = payload.get("item").unwrap_or(payload);
    let action = match (item["type"].as_str()?, item["name"].as_str()) {
        ("CommandExecution", _) => command(item)?,
        ("local_shell_call", _) => command(&item["action"])?,
        ("function_call", Some("shell" | "shell_command" | "exec_command")) => {
            command(&serde_json::from_str(item["arguments"].as_str()?).ok()?)?
        }
        ("FileChange", _) => Action::Edit(
            item["changes"]
                .as_object()?
                .keys()
                .map(Into::into)
                .collect(),
        ),
        ("custom_tool_call", Some("apply_patch")) => patched(item["input"].as_str()?),
        _ => return None,
    };
    Some(PastCall {
        id: item["call_id"].as_str().or(item["id"].as_str())?.to_owned(),
        workspace: workspace.clone(),
        action: Some(action),
        ..PastCall::default()
    })
}

fn command(arguments: &Value) -> Option<Action> {
    let line = match arguments.get("cmd").unwrap_or(&arguments["command"]) {
        Value::String(line) => line.clone(),
        words => {
            let words: Vec<&str> = items(words).iter().filter_map(Value::as_str).collect();
            if let ["apply_patch", patch] = words[..] {
                return Some(patched(patch));
            }
            shell::unwrap_shell(&words).map_or_else(|| shell::quote(&words), str::to_owned)
        }
    };
    let mut keys = ["workdir", "working_directory", "cwd"].into_iter();
    let folder = keys.find_map(|key| arguments[key].as_str()).map(|folder| {
        let path = url::Url::parse(folder)
            .ok()
            .and_then(|url| url.to_file_path().ok());
        path.map_or(folder.to_owned(), |path| path.display().to_string())
    });
    (!line.is_empty()).then(|| Action::run(&line, folder.as_deref()))
}

fn patched(patch: &str) -> Action {
    let headers = patch
        .lines()
        .filter_map(|line| line.strip_prefix("*** ")?.split_once(": "));
    Action::Edit(headers.map(|(_, path)| path.into()).collect())
}

fn logged_call(entry: &Value) -> Option<PastCall> {
    let decision = Decision::deserialize(entry).ok()?;
    let verdict = match decision.by {
        Decider::Table | Decider::Classifier => decision.verdict,
        Decider::Checker => Verdict::Checker,
        Decider::Person
        | Decider::Unattended
        | Decider::Gate
        | Decider::Advice
        | Decider::Nobody => return None,
    };
    let action = match Action::parse_logged(&decision.action)? {
        // The log does not say which tools are the agent's own bookkeeping.
        Action::Tool { name, .. } if verdict == Verdict::Allow => Action::Bookkeeping(name),
        other => other,
    };
    Some(PastCall {
        id: format!("{} {} {action}", decision.session, decision.call.0),
        workspace: decision.workspace,
        action: Some(action),
        decided: Some((decision.mode, verdict)),
        ..PastCall::default()
    })
}
