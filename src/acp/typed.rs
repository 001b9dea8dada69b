//! Finds what the person typed among the blocks of a prompt, to which editors add their own text.

use serde_json::Value;

use crate::message::Editor;

/// How blocks start in which CodeCompanion and avante send a file or a selection.
const CONTEXT_OPENERS: [&str; 4] = [
    "Sharing `",
    "Sharing the following file",
    "<attachment",
    "<selected_code>",
];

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
    if block["type"] == "image" {
        return None;
    }
    block["uri"].as_str().or(block["resource"]["uri"].as_str())
}

/// Editors put their own text first, each piece in a block. They split the person's message only
/// where it mentions a file.
pub(super) fn own_words(blocks: &[Value], editor: Editor) -> String {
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

/// avante wraps the new message like the earlier ones that it repeats. It comes first, except when
/// avante recovers a lost session, which it says in the closing block.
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
    let is_recovery = closing.is_some_and(|closing| closing.contains("previous ACP session"));
    if is_recovery {
        messages.next_back()
    } else {
        messages.next()
    }
}
