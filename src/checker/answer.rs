//! Reads the verdict from a model's final text.

use serde::de::IgnoredAny;

use crate::policy::Opinion;
use crate::wire;

/// An answer longer than this is a failure.
pub(crate) const MAX_ANSWER_BYTES: usize = 256 << 10;

pub(super) fn parse(text: &str) -> Result<Opinion, String> {
    if text.len() > MAX_ANSWER_BYTES {
        return Err("its answer was too large".into());
    }
    // Some servers leave reasoning in the text, and some of those without its opening tag.
    let text = match text.split_once("</think>") {
        Some((before, rest)) if !before.trim_start().starts_with(['{', '`']) => rest,
        _ => text,
    };
    if text.contains("<think>") || text.contains("</think>") {
        return Err("its answer has no end to its reasoning".into());
    }
    if text.trim().is_empty() {
        return Err("its answer was empty".into());
    }
    let start = text.find('{').ok_or("its answer held no verdict")?;
    let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
    values
        .next()
        .and_then(Result::ok)
        .ok_or("its answer was not readable as JSON")?;
    let (object, rest) = text[start..].split_at(values.byte_offset());
    if rest.contains("\"verdict\"") || rest.contains('{') {
        return Err("its answer held more than one verdict".into());
    }
    let answer =
        wire::read(object).map_err(|error| format!("its answer was not readable: {error}"))?;
    let reason = answer["reason"]
        .as_str()
        .unwrap_or("no reason given")
        .to_owned();
    // With words around it, an object may be only a quotation, perhaps of the action itself.
    let stands_alone = ["", "```", "```json"]
        .contains(&text[..start].trim().to_lowercase().as_str())
        && ["", "```"].contains(&rest.trim());
    match answer["verdict"].as_str().map(str::to_lowercase).as_deref() {
        Some("allow") if stands_alone => Ok(Opinion::Allow(reason)),
        Some("allow") => Err("its answer had other text around the verdict".into()),
        Some("ask") => Ok(Opinion::Ask(reason)),
        _ => Err("its verdict was neither allow nor ask".into()),
    }
}
