//! The parser, within limits that keep it quick and its stack from overflowing.

/// The parser's time and depth grow with these; both limits hold it near a second at worst.
pub(super) const MAX_BYTES: usize = 16 << 10;
const MAX_SUBSTITUTIONS: usize = 16;

/// The parser recurses, at worst once for each byte.
const STACK_PER_BYTE: usize = 16 << 10;

pub(super) fn parse(line: &str) -> Result<Vec<rable::Node>, &'static str> {
    if line.len() > MAX_BYTES {
        return Err("is longer than 16 KiB, quoted here-documents aside");
    }
    let openers = ["$(", "<(", ">(", "${ ", "${|"];
    if openers
        .iter()
        .map(|opener| line.matches(opener).count())
        .sum::<usize>()
        > MAX_SUBSTITUTIONS
    {
        return Err("holds more than 16 substitutions");
    }
    if line.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')) {
        return Err("holds a control character");
    }
    rable::parse(line, false).or(Err("cannot be parsed"))
}

pub(super) fn with_stack_for<T>(line: &str, work: impl FnOnce() -> T) -> T {
    let stack = line.len().min(MAX_BYTES) * STACK_PER_BYTE + (256 << 10);
    stacker::maybe_grow(stack, 2 * stack, work)
}
