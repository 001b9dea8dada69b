//! Finds the end of an ordinary JSON string, a block of bytes at a time.
//!
//! Most of what an agent sends is source code and a program's output. That has an escape every few
//! bytes, and serde_json stops at each.

use wide::u8x32;

const BLOCK: usize = 32;

/// The length of the string that `json` starts with, quotes included. `None` is no refusal: a
/// string with a rarer escape is left to serde_json, like a broken one.
pub(super) fn length(json: &[u8]) -> Option<usize> {
    let mut rest = json.strip_prefix(b"\"")?;
    loop {
        let stops = stops(block(rest));
        if stops == 0 {
            rest = &rest[BLOCK..];
            continue;
        }
        rest = match &rest[stops.trailing_zeros() as usize..] {
            [b'"', after @ ..] => return Some(json.len() - after.len()),
            [b'\\', b'\\' | b'"' | b'n' | b'r' | b't', after @ ..] => after,
            _ => return None,
        };
    }
}

/// What the string that `json` starts with says, and what follows it, if it is short and has no
/// escape.
pub(super) fn word(json: &str) -> Option<(&str, &str)> {
    let rest = after_quote(json)?;
    let block = block(rest.as_bytes());
    let marks = controls(block) | bits(block, b'\\') | bits(block, b'"');
    let (word, rest) = rest.split_at_checked(marks.trailing_zeros() as usize)?;
    Some((word, after_quote(rest)?))
}

/// As `strip_prefix`, which a build for size would call twice for every key.
#[inline(always)]
fn after_quote(text: &str) -> Option<&str> {
    (text.as_bytes().first() == Some(&b'"')).then(|| &text[1..])
}

/// Zeros fill a short block. They are control characters, so the end of the text is a stop.
#[inline(always)]
fn block(text: &[u8]) -> u8x32 {
    let filled = || {
        let mut block = [0; BLOCK];
        block[..text.len()].copy_from_slice(text);
        block
    };
    text.first_chunk().copied().unwrap_or_else(filled).into()
}

/// A bit for each byte that is neither text nor part of a common escape. `block` must not start
/// inside an escape, and only the lowest bit can be relied on.
fn stops(block: u8x32) -> u32 {
    let (backslashes, quotes) = (bits(block, b'\\'), bits(block, b'"'));
    let letters = bits(block, b'n') | bits(block, b'r') | bits(block, b't');
    let escapes = backslashes & ((quotes | letters) >> 1);
    controls(block) | (backslashes & !escapes) | (quotes & !(escapes << 1))
}

#[inline(always)]
fn bits(block: u8x32, byte: u8) -> u32 {
    block.simd_eq(u8x32::splat(byte)).to_bitmask()
}

#[inline(always)]
fn controls(block: u8x32) -> u32 {
    block.min(u8x32::splat(0x1f)).simd_eq(block).to_bitmask()
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::{BLOCK, length, word};

    fn length_by_serde_json(json: &str) -> Option<usize> {
        let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
        values.next()?.ok().map(|_| values.byte_offset())
    }

    #[test]
    fn it_ends_a_string_where_serde_json_does_wherever_a_block_ends() {
        let marks = ["\\", "\"", "n", "r", "t", "x", " ", "é", "\u{1f}", ""];
        for start in (0..2).chain(BLOCK - 5..=BLOCK + 1) {
            for pick in 0..marks.len().pow(4) {
                let middle = [1, 10, 100, 1000].map(|digit| marks[pick / digit % 10]);
                for end in ["", "\",\"next\""] {
                    let json = format!("\"{}{}{end}", "a".repeat(start), middle.concat());
                    let found = length(json.as_bytes());
                    assert_eq!(found, length_by_serde_json(&json), "{json:?}");
                    if let Some((word, rest)) = word(&json) {
                        let spelt = &json[..json.len() - rest.len()];
                        assert_eq!(serde_json::from_str(spelt).ok(), Some(word), "{json:?}");
                    }
                }
            }
        }
    }
}
