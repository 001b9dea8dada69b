//! A recording in words, around its decisions.

use super::method::Method;
use super::options::{PICKER, picked_mode};
use super::update::{is_notice, message_text};
use crate::core::PromptKind;
use crate::text;
use crate::wire::{self, Side, items};

const SCENE_CHARS: usize = 160;

/// What the person did, or how a turn ended.
pub(crate) fn of_received(from: Side, frame: &str) -> Option<String> {
    if from == Side::Agent && !frame.contains("\"stopReason\"") {
        return None;
    }
    let frame = wire::read(frame).ok()?;
    let params = &frame["params"];
    match Method::of(&frame) {
        Some(Method::Prompt(PromptKind::Turn)) => scene(
            "prompt",
            items(&params["prompt"])
                .iter()
                .find_map(|block| block["text"].as_str())?,
        ),
        Some(Method::SetMode) => scene("picked", picked_mode(params)?),
        Some(Method::SetOption) if params["configId"] == PICKER => {
            scene("picked", params["value"].as_str()?)
        }
        Some(Method::Cancel) => scene("pressed", "Stop"),
        Some(_) => None,
        None => scene("turn ended", frame["result"]["stopReason"].as_str()?),
    }
}

/// What the gate said to the person, in a frame to the editor.
pub(crate) fn of_sent(frame: &str) -> Option<String> {
    let frame = wire::read(frame).ok()?;
    let update = &frame["params"]["update"];
    match frame["error"]["message"].as_str() {
        Some(message) => scene("refused", message),
        None if is_notice(update) => scene("notice", &message_text(update)?.replace("**", "")),
        None => None,
    }
}

fn scene(label: &str, words: &str) -> Option<String> {
    let words = words.trim().trim_start_matches("acp-gate:").trim();
    Some(format!(
        "{label:<13} {}",
        text::one_line(&text::clip(words, SCENE_CHARS))
    ))
}
