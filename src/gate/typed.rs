//! Finds what the person typed among the blocks of a prompt, to which editors add text of their own.

use std::collections::VecDeque;

use serde_json::Value;

use super::editor::Editor;

/// How many of the person's prompts the checker is given.
const REMEMBERED_PROMPTS: usize = 5;

/// A prompt is given whole or not at all, and this is too long to keep.
const MAX_PROMPT_BYTES: usize = 256 << 10;

/// How blocks start in which CodeCompanion and avante send a file or a selection.
const CONTEXT_OPENERS: [&str; 4] = [
    "Sharing `",
    "Sharing the following file",
    "<attachment",
    "<selected_code>",
];

/// The person's latest prompts, oldest first. `None` stands for one that was too long.
#[derive(Default)]
pub(super) struct Wishes(VecDeque<Option<String>>);

impl Wishes {
    pub(super) fn add(&mut self, blocks: &[Value], editor: Editor) {
        let words = own_words(blocks, editor);
        if self.0.len() == REMEMBERED_PROMPTS {
            self.0.pop_front();
        }
        self.0
            .push_back((words.len() <= MAX_PROMPT_BYTES).then_some(words));
    }

    pub(super) fn all(&self) -> Option<Vec<String>> {
        self.0.iter().cloned().collect()
    }
}

/// The argument of `/gate`, if that is all of the person's message.
pub(super) fn chat_command(blocks: &[Value]) -> Option<&str> {
    let message = avante_message(blocks).or_else(|| blocks.iter().rev().find_map(text))?;
    let argument = message
        .trim_start_matches('\u{feff}')
        .trim()
        .strip_prefix("/gate")?;
    let is_whole =
        argument.is_empty() || (argument.starts_with([' ', '\t']) && !argument.contains('\n'));
    is_whole.then(|| argument.trim())
}

pub(super) fn is_avantes(blocks: &[Value]) -> bool {
    avante_message(blocks).is_some()
}

fn text(block: &Value) -> Option<&str> {
    block["text"].as_str()
}

fn mention(block: &Value) -> Option<&str> {
    block["uri"]
        .as_str()
        .or(block["resource"]["uri"].as_str())
        .filter(|_| block["type"] != "image")
}

/// Editors put their own text first, each piece in a block. They split the person's message only where it mentions a file.
fn own_words(blocks: &[Value], editor: Editor) -> String {
    if let Some(message) = avante_message(blocks) {
        return message.to_owned();
    }
    // In these two the place of a block tells whose it is, whatever it starts with.
    let goes_by_place = matches!(editor, Editor::Zed | Editor::CodeCompanion);
    let is_context = |block: &Value| {
        !goes_by_place
            && text(block)
                .is_some_and(|text| CONTEXT_OPENERS.iter().any(|start| text.starts_with(start)))
    };
    let Some(last) = blocks
        .iter()
        .rposition(|block| text(block).is_some() && !is_context(block))
    else {
        return String::new();
    };
    let continues = |at: usize| match editor {
        // Zed adds no text.
        Editor::Zed => true,
        Editor::CodeCompanion => false,
        _ => {
            !is_context(&blocks[at - 1])
                && (text(&blocks[at - 1]).is_none() || text(&blocks[at]).is_none())
        }
    };
    let first = (1..=last).rev().find(|at| !continues(*at)).unwrap_or(0);
    let pieces = blocks[first..].iter().filter(|block| !is_context(block));
    pieces
        .filter_map(|block| {
            text(block)
                .map(str::to_owned)
                .or_else(|| Some(format!(" @{} ", mention(block)?)))
        })
        .collect()
}

/// avante wraps the new message like the earlier ones that it repeats. It comes first, except when avante recovers a
/// lost session, which it says in the closing block.
fn avante_message(blocks: &[Value]) -> Option<&str> {
    fn inside<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
        text.strip_prefix(&format!("<{tag}>"))?
            .strip_suffix(&format!("</{tag}>"))
    }
    let last = blocks.iter().rev().find_map(text)?;
    let closing = inside(last, "system_context");
    closing.or(inside(last, "previous_user_message"))?;
    let mut messages = blocks
        .iter()
        .filter_map(|block| inside(text(block)?, "previous_user_message"));
    match closing.is_some_and(|closing| closing.contains("previous ACP session")) {
        true => messages.next_back(),
        false => messages.next(),
    }
}
