//! The parser, within limits that keep it quick and its stack from overflowing.

/// The parser's time and depth grow with these; both limits hold it near a second at worst.
pub(super) const MAX_BYTES: usize = 16 << 10;
const MAX_SUBSTITUTIONS: usize = 16;

/// Within `[[`, the parser has no limit of its own on their depth.
const MAX_PARENTHESES: usize = 2048;

/// The parser recurses, at worst once for each byte. A test holds the deepest lines to the cap.
const STACK_PER_BYTE: usize = 16 << 10;
const MAX_STACK: usize = 48 << 20;
const STACK_PER_STEP: usize = 4 << 20;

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
    if line.matches('(').count() > MAX_PARENTHESES {
        return Err("holds more than 2,048 opening parentheses");
    }
    if line.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')) {
        return Err("holds a control character");
    }
    let stack = stack_for(line);
    stacker::maybe_grow(stack, stack, || rable::parse(line, false)).or(Err("cannot be parsed"))
}

fn stack_for(line: &str) -> usize {
    MAX_STACK.min(line.len().min(MAX_BYTES) * STACK_PER_BYTE + (256 << 10))
}

/// For work on the tree of `line`, which is as deep as the parser went.
pub(super) fn with_stack_for<T>(line: &str, work: impl FnOnce() -> T) -> T {
    let stack = stack_for(line) + STACK_PER_STEP;
    stacker::maybe_grow(stack, stack, work)
}

/// For one step of a walk, which goes on into the lines within a line.
pub(super) fn with_stack_for_step<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_PER_STEP, 4 * STACK_PER_STEP, step)
}
