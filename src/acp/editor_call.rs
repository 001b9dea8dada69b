//! `fs/*` and `terminal/create`: the calls with which an agent has the editor act.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::method::{Method, session_in};
use crate::flavor::Manifest;
use crate::message::{
    CallPatch, Channel, Content, Diff, Matter, Request, SessionId, ToolKind, UNREADABLE_PATH,
};
use crate::shell;
use crate::wire::{Frame, Refusal, items};

/// A read or a write of one file.
pub(crate) struct FileAccess {
    pub(crate) session: SessionId,
    pub(crate) path: PathBuf,
    pub(crate) kind: FileAccessKind,
}

pub(crate) enum FileAccessKind {
    Read {
        skipped_lines: usize,
        most_lines: usize,
    },
    Write(String),
}

/// The call as a request about a tool call that an editor can show.
pub(crate) fn read(
    method: Method,
    frame: &Frame<'_>,
    manifest: &Manifest,
    shim: Option<&str>,
) -> Result<(Request, Option<FileAccess>), Refusal> {
    let mut params = frame.read()?;
    let names_shim = shim.is_some_and(|shim| take_out_shim(&mut params, shim));
    // An editor that ignores case in keys would act on what the gate took for an unknown one.
    let is_misspelt = |key: &String| {
        ["args", "cwd", "env"]
            .iter()
            .any(|known| key != known && key.eq_ignore_ascii_case(known))
    };
    if params
        .as_object()
        .is_some_and(|params| params.keys().any(is_misspelt))
    {
        return Err(frame.refusal("it misspells a key of its params"));
    }
    let path = params["path"]
        .as_str()
        .filter(|path| !path.is_empty())
        .unwrap_or(UNREADABLE_PATH);
    let mut patch = CallPatch::default();
    let mut access = None;
    match method {
        Method::ReadFile => {
            let count = |key: &str| usize::try_from(params[key].as_u64()?).ok();
            patch.kind = Some(ToolKind::Read);
            patch.locations.push(path.to_owned());
            access = Some(FileAccessKind::Read {
                skipped_lines: count("line").unwrap_or(1).saturating_sub(1),
                most_lines: count("limit").unwrap_or(usize::MAX),
            });
        }
        Method::WriteFile => {
            let new_text = params["content"].as_str().map(str::to_owned);
            access = new_text.clone().map(FileAccessKind::Write);
            let diff = Diff {
                path: path.to_owned(),
                old_text: None,
                new_text,
                kind: None,
            };
            patch.kind = Some(ToolKind::Edit);
            patch.content.push(Content::of(Matter::Diff(diff)));
        }
        _ => {
            patch.kind = Some(ToolKind::Execute);
            patch.input = command(&params, manifest);
        }
    }
    let session = session_in(&params);
    let access = access.map(|kind| FileAccess {
        session: session.clone(),
        path: path.into(),
        kind,
    });
    let request = Request {
        session,
        channel: Channel::EditorCall,
        patch,
        names_shim,
        can_allow: true,
        ..Request::default()
    };
    Ok((request, access))
}

/// Puts the plain shell in the place of the gate's own, if the command is that and its line alone.
fn take_out_shim(params: &mut Value, shim: &str) -> bool {
    let command = params["command"].as_str().unwrap_or_default();
    let arguments = items(&params["args"])
        .iter()
        .map(|word| word.as_str().map(str::to_owned));
    let words = shell::literal_words(command).zip(arguments.collect::<Option<Vec<_>>>());
    let Some(mut argv) = words.map(|(own, more)| [own, more].concat()) else {
        return false;
    };
    if argv.first().is_none_or(|program| program != shim) {
        return false;
    }
    argv[0] = "/bin/bash".into();
    let is_plain = shell::unwrap_shell(&argv).is_some();
    if is_plain {
        params["command"] = argv.into();
        params["args"] = Value::Null;
    }
    is_plain
}

/// The command, less the variables that the agent sets on every one.
fn command(params: &Value, manifest: &Manifest) -> Value {
    let mut input: Value = ["command", "args", "cwd", "env"]
        .map(|key| (key, params[key].clone()))
        .into_iter()
        .collect();
    if let Value::Array(variables) = &mut input["env"] {
        variables.retain(|variable| {
            !manifest
                .terminal_env
                .iter()
                .any(|name| variable["name"] == *name)
        });
    }
    input
}

pub(crate) fn read_result(content: &str) -> Value {
    json!({"content": content})
}

pub(crate) fn write_result() -> Value {
    json!({})
}
