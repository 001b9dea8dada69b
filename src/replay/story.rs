//! A recording in words, around its decisions.

use serde_json::Value;

use crate::gate::META;
use crate::text;
use crate::transcript::Entry;
use crate::wire::{self, items};

const SCENE_CHARS: usize = 160;

fn scene(label: &str, words: &str) -> Option<String> {
    Some(format!(
        "{label:<13} {}",
        text::one_line(&text::clip(words.trim(), SCENE_CHARS))
    ))
}

pub(super) fn of_event(event: &Entry) -> Option<String> {
    let frame = match event {
        Entry::FromEditor(frame) => wire::read(frame.get()).ok()?,
        Entry::FromAgent(frame) if frame.get().contains("\"stopReason\"") => {
            wire::read(frame.get()).ok()?
        }
        _ => return None,
    };
    let params = &frame["params"];
    match frame["method"].as_str() {
        Some("session/prompt") => scene(
            "prompt",
            items(&params["prompt"])
                .iter()
                .find_map(|block| block["text"].as_str())?,
        ),
        Some("session/set_mode") => scene("picked", params["modeId"].as_str()?),
        Some("session/set_config_option") if params["configId"] == "mode" => {
            scene("picked", params["value"].as_str()?)
        }
        Some("session/cancel") => scene("pressed", "Stop"),
        None => scene("turn ended", frame["result"]["stopReason"].as_str()?),
        Some(_) => None,
    }
}

/// What the gate said to the person.
pub(super) fn of_effect(effect: &Entry) -> Option<String> {
    let Entry::ToEditor(frame) = effect else {
        return None;
    };
    let frame: Value = wire::read(frame.get()).ok()?;
    let update = &frame["params"]["update"];
    match frame["error"]["message"].as_str() {
        Some(message) => scene("refused", message.trim_start_matches("acp-gate:")),
        None if update["_meta"][META]["notice"] == true => scene(
            "notice",
            update["content"]["text"]
                .as_str()?
                .replace("**", "")
                .trim()
                .trim_start_matches("acp-gate:"),
        ),
        None => None,
    }
}
