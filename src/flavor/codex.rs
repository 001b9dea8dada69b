//! Codex: how the relay gets between its adapter and its program, and its calls, which name no tool.

use serde_json::json;

use super::code::{CONFINEMENTS_FILE, Code, EXPLANATIONS_FILE, RELAY_VARIABLE, Relay};
use super::launch::{Launch, LaunchError};
use super::reading;
use crate::message::{ToolCall, ToolKind};
use crate::policy::{Action, Browsing};
use crate::shell;

/// Names the program that the adapter starts.
const PROGRAM_VARIABLE: &str = "CODEX_PATH";

pub(super) struct Codex;

impl Code for Codex {
    fn launch(&self, launch: &mut Launch<'_>) -> Result<(), LaunchError> {
        let users_own = launch.variable(PROGRAM_VARIABLE);
        launch.set(PROGRAM_VARIABLE, launch.gate_program.clone().display());
        let argv = match users_own {
            Some(program) => vec![program],
            // `codex-acp cli` runs the Codex that the adapter ships with, wherever that is.
            None => [&launch.argv[..], &["cli".into()]].concat(),
        };
        let relay = Relay {
            argv,
            unset: PROGRAM_VARIABLE.into(),
            explanations: Some(launch.folder.join(EXPLANATIONS_FILE)),
            folder: Some(launch.folder.clone()),
            trusted: launch.is_trusted,
        };
        launch.add_file(CONFINEMENTS_FILE, "");
        launch.set(RELAY_VARIABLE, json!(relay));
        Ok(())
    }

    fn read(&self, call: &ToolCall) -> Option<Action> {
        use ToolKind::{Delete, Edit, Execute, Move, Read, Search, SwitchMode, Think};
        Some(match (call.kind, call.text("command")) {
            (Some(SwitchMode | Edit | Delete | Move), _) => return None,
            (_, Some(command)) => command_action(&unquoted(command), call),
            (Some(Execute), None) => Action::RunUnseen {
                title: call.title.clone(),
            },
            // A command that only reads is announced by a summary.
            (Some(Read | Search), None) => reading::search(call, reading::paths(call), None),
            (Some(Think), None) => Action::Bookkeeping(call.title.clone()),
            _ if call.text("senderThreadId").is_some() => Action::Delegate {
                name: None,
                reaches_gate: true,
            },
            _ => return None,
        })
    }

    /// A summary does not say which files its command leaves out. The command is judged instead.
    fn browsing(&self, call: &ToolCall) -> Option<Browsing> {
        (call.kind == Some(ToolKind::Search)).then_some(Browsing::Names)
    }

    fn has_relay(&self) -> bool {
        true
    }
}

/// A command with quotes in it can arrive as one shell-quoted word.
fn unquoted(command: &str) -> String {
    if command.starts_with(['\'', '"'])
        && let Some([only]) = shell::literal_words(command).as_deref()
    {
        return only.clone();
    }
    command.to_owned()
}

fn command_action(command: &str, call: &ToolCall) -> Action {
    // This is input to an open terminal. Whatever program reads it, deny and ask rules must see it
    // as a command.
    if command.starts_with("write_stdin ") {
        let typed = shlex::split(command).and_then(|mut words| words.pop());
        let typed = typed.as_deref().unwrap_or(command);
        return Action::RunUnseen {
            title: format!("input to a running program: {typed}"),
        };
    }
    Action::run(command, call.text("cwd").or(call.folder.as_deref()))
}
