//! Finds the frames in a line that may also hold log text.

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Frame, Refusal};

#[derive(Debug)]
pub(crate) enum Piece<'a> {
    Frame(Frame<'a>),
    Refused(Refusal),
    Noise(&'a [u8]),
}

/// Hands over each piece of `line`, in order.
pub(crate) fn pieces<'a>(line: &'a [u8], mut take: impl FnMut(Piece<'a>)) {
    if let Some(piece) = frame(line) {
        return take(piece);
    }
    let mut noise_start = 0;
    let mut at = 0;
    while let Some(offset) = memchr::memchr2(b'{', b'[', &line[at..]) {
        let start = at + offset;
        let mut values =
            serde_json::Deserializer::from_slice(&line[start..]).into_iter::<IgnoredAny>();
        // Going on from where a value ends or breaks keeps this linear, and leaves a quoted frame
        // quoted.
        let end = match values.next() {
            Some(Err(error)) if error.is_eof() => line.len(),
            Some(Err(error)) => start + error.column().saturating_sub(1).max(1),
            _ => start + values.byte_offset(),
        };
        at = end.min(line.len());
        let found = recognise(&line[start..at]);
        if !found.is_empty() {
            noise(&line[noise_start..start], &mut take);
            noise_start = at;
            for piece in found {
                take(piece);
            }
        }
    }
    noise(&line[noise_start..], &mut take);
}

fn noise<'a>(text: &'a [u8], take: &mut impl FnMut(Piece<'a>)) {
    if !text.trim_ascii().is_empty() {
        take(Piece::Noise(text));
    }
}

fn frame(text: &[u8]) -> Option<Piece<'_>> {
    Some(Frame::parse(str::from_utf8(text).ok()?)?.map_or_else(Piece::Refused, Piece::Frame))
}

fn recognise(value: &[u8]) -> Vec<Piece<'_>> {
    if let Some(piece) = frame(value) {
        return vec![piece];
    }
    if let Ok(batch) = serde_json::from_slice::<Vec<&RawValue>>(value) {
        let refuse = |parsed: Result<Frame<'_>, Refusal>| {
            Piece::Refused(parsed.map_or_else(
                |refusal| refusal,
                |frame| frame.refusal("it came in a batch"),
            ))
        };
        return batch
            .iter()
            .filter_map(|item| Frame::parse(item.get()))
            .map(refuse)
            .collect();
    }
    // With its bad bytes replaced it can be read for its id, wherever that stands.
    if let Some(parsed) = Frame::parse(&String::from_utf8_lossy(value)) {
        return vec![Piece::Refused(parsed.map_or_else(
            |refusal| refusal,
            |frame| frame.refusal("it is not valid UTF-8"),
        ))];
    }
    let head = value.split(|byte| *byte == b'{').nth(1).unwrap_or_default();
    if value.starts_with(b"{") && memchr::memmem::find(head, b"\"jsonrpc\"").is_some() {
        return vec![Piece::Refused(Refusal::of_broken(
            value,
            "it is not valid JSON".into(),
        ))];
    }
    Vec::new()
}
