//! `session/prompt`, and the interjections that Claude's and Codex's adapters take.

use serde_json::{Value, json};

use super::method::{Method, Outgoing, session_in};
use super::{typed, update};
use crate::core::{Notes, Prompt, PromptId, PromptKind};
use crate::flavor::Flavor;
use crate::message::{Editor, SessionId};
use crate::wire::items;

/// avante does not say who it is, and is known by its prompts.
pub(crate) fn is_avantes(params: &Value) -> bool {
    typed::is_avantes(items(&params["prompt"]))
}

pub(crate) fn read(
    id: PromptId,
    kind: PromptKind,
    params: &Value,
    editor: Editor,
    flavor: &Flavor,
) -> Prompt {
    let blocks = items(&params["prompt"]);
    let texts = texts(blocks);
    // An agent may look for a command in each block, or in all of them joined.
    let joined = if texts.len() > 1 {
        texts.concat()
    } else {
        String::new()
    };
    let commands = texts
        .into_iter()
        .chain([joined.as_str()])
        .filter_map(|text| slash_command(text, flavor.command_prefixes()));
    Prompt {
        id,
        session: session_in(params),
        kind,
        own_words: typed::own_words(blocks, editor),
        gate_command: typed::chat_command(blocks).map(str::to_owned),
        slash_commands: commands.map(str::to_owned).collect(),
    }
}

pub(crate) fn add_notes(params: &mut Value, notes: Notes, flavor: &Flavor) {
    let Some(Value::Array(blocks)) = params.get_mut("prompt") else {
        return;
    };
    let block = |text: &str| json!({"type": "text", "text": text});
    let denials = notes.denials.map(|text| update::as_notice(block(&text)));
    let added: Vec<Value> = denials.into_iter().chain(notes.plan.map(block)).collect();
    if added.is_empty() {
        return;
    }
    // A slash command counts only at the very start.
    let at = if slash_command(&texts(blocks).concat(), flavor.command_prefixes()).is_some() {
        blocks.len()
    } else {
        0
    };
    blocks.splice(at..at, added);
}

fn texts(blocks: &[Value]) -> Vec<&str> {
    blocks
        .iter()
        .filter_map(|block| block["text"].as_str())
        .collect()
}

/// The name of a slash command.
fn slash_command<'t>(text: &'t str, prefixes: &[char]) -> Option<&'t str> {
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    Some(
        start
            .strip_prefix(prefixes)?
            .split_whitespace()
            .next()
            .unwrap_or_default(),
    )
}

/// The result of a prompt that the gate has answered by itself.
pub(crate) fn answered(kind: PromptKind) -> Value {
    match kind {
        PromptKind::Turn => json!({"stopReason": "end_turn"}),
        PromptKind::Interjection => json!({"outcome": "injected"}),
    }
}

pub(crate) fn cancelled() -> Value {
    json!({"stopReason": "cancelled"})
}

pub(crate) fn has_ended_normally(result: &Value) -> bool {
    result["stopReason"] == "end_turn"
}

/// Whether the result of an interjection says that it started a turn.
pub(crate) fn has_started_turn(result: &Value) -> bool {
    result["outcome"] == "startedNewTurn"
}

/// The empty prompt that makes an agent go on with its last turn.
pub(crate) fn resumption(session: &SessionId, key: &str) -> Outgoing {
    Method::Prompt(PromptKind::Turn)
        .with(json!({"sessionId": session, "prompt": [], "_meta": {key: true}}))
}
