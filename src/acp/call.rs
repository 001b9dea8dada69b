//! Reads what a message says about a tool call. Only its input becomes a tree: output and
//! `_meta` can be large, and are not judged.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::{Value, json};

use crate::flavor::Manifest;
use crate::message::{
    CallId, CallPatch, Content, Diff, Matter, Status, ToolKind, ToolName, UNREADABLE_PATH,
};
use crate::wire::{self, Members, Pointer};

/// Beyond this many items of content, only diffs are kept.
const MAX_SHOWN_ITEMS: usize = 256;

const KINDS: [(&str, ToolKind); 9] = [
    ("read", ToolKind::Read),
    ("edit", ToolKind::Edit),
    ("delete", ToolKind::Delete),
    ("move", ToolKind::Move),
    ("search", ToolKind::Search),
    ("execute", ToolKind::Execute),
    ("think", ToolKind::Think),
    ("fetch", ToolKind::Fetch),
    ("switch_mode", ToolKind::SwitchMode),
];

pub(super) fn id(call: &Members<'_>) -> serde_json::Result<Option<CallId>> {
    Ok(text(call, "toolCallId")?.map(|id| CallId(id.into())))
}

/// An error if it repeats a key in what is judged.
pub(super) fn patch(call: &Members<'_>, manifest: &Manifest) -> serde_json::Result<CallPatch> {
    let reading = &manifest.call;
    let mut patch = CallPatch {
        name: text(call, "name")?.unwrap_or_default().into_owned(),
        tool: tool_name(call, manifest)?,
        kind: text(call, "kind")?.as_deref().map(kind),
        title: text(call, "title")?.unwrap_or_default().into_owned(),
        input: call
            .get("rawInput")?
            .map(wire::read_inner)
            .transpose()?
            .unwrap_or_default(),
        locations: locations(call.get("locations")?)?,
        status: call.text("status")?.as_deref().map(status),
        ..CallPatch::default()
    };
    // At a call's end its content is its output, of which only a diff tells what it did.
    let has_ended = call.mentions("sessionUpdate")
        && matches!(patch.status, Some(Status::Completed | Status::Failed));
    if let Some(json) = call
        .get("content")?
        .filter(|json| !has_ended || may_hold_diff(json))
    {
        patch.content = content(json)?;
    }
    for pointer in &reading.input {
        if patch.input.is_null() {
            patch.input = pointer
                .find_in(call)?
                .into_iter()
                .find(Value::is_object)
                .unwrap_or_default();
            // The question shows the arguments in a way of its own.
            let is_input = |text: &str| wire::read_inner(text).is_ok_and(|it| it == patch.input);
            patch
                .content
                .retain(|item| !item.text().is_some_and(is_input));
        }
    }
    if let Some(places) = &reading.mcp_at
        && let Some(server) = text_at(call, &places.server)?
        && let Some(tool) = text_at(call, &places.tool)?
    {
        patch.mcp = Some(format!("mcp__{server}__{tool}"));
    }
    let tool = patch.tool.as_ref().map_or("", |tool| &tool.text);
    for mention in manifest.moves_of(tool) {
        if patch.moves_to.is_none()
            && let Some(text) = text_at(call, &mention.at)?
        {
            patch.moves_to = mention.in_text(&text).map(str::to_owned);
        }
    }
    if let Some(condition) = &reading.never_ran {
        patch.never_ran = condition.holds_in(call)?;
    }
    if let Some(condition) = &reading.delegated {
        patch.is_delegated = condition.holds_in(call)?;
    }
    Ok(patch)
}

/// Reads a call that is a tree already, with no agent's manifest.
pub(super) fn read_plainly(call: &Value) -> Option<CallPatch> {
    patch(&Members::parse(&call.to_string())?, &Manifest::default()).ok()
}

fn tool_name(call: &Members<'_>, manifest: &Manifest) -> serde_json::Result<Option<ToolName>> {
    let reading = &manifest.call;
    for (place, pointer) in reading.name.iter().enumerate() {
        if let Some(mut text) = text_at(call, pointer)? {
            if let Some(end) = reading
                .name_until
                .as_ref()
                .and_then(|until| text.find(until))
            {
                text.truncate(end);
            }
            return Ok(Some(ToolName {
                text,
                place,
                // A request can overtake the announcement, and has a title of its own.
                is_final: reading.keeps_first_name && call.mentions("sessionUpdate"),
            }));
        }
    }
    Ok(None)
}

fn locations(json: Option<&str>) -> serde_json::Result<Vec<String>> {
    let Some(json) = json.filter(|json| *json != "null") else {
        return Ok(Vec::new());
    };
    let Some(entries) = wire::elements(json) else {
        return Ok(vec![UNREADABLE_PATH.into()]);
    };
    entries
        .into_iter()
        .map(|entry| path(&Members::parse(entry).unwrap_or_default()))
        .collect()
}

fn may_hold_diff(json: &str) -> bool {
    static DIFF: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""diff""#));
    DIFF.find(json.as_bytes()).is_some()
}

fn content(json: &str) -> serde_json::Result<Vec<Rc<Content>>> {
    let mut content = Vec::new();
    for item in wire::elements(json).unwrap_or_default() {
        let matter = matter(item)?;
        if content.len() < MAX_SHOWN_ITEMS || matches!(matter, Matter::Diff(_)) {
            let verbatim = Some(item.to_owned());
            content.push(Rc::new(Content { matter, verbatim }));
        }
    }
    Ok(content)
}

fn matter(item: &str) -> serde_json::Result<Matter> {
    let item = Members::parse(item).unwrap_or_default();
    Ok(match item.text("type")?.as_deref() {
        Some("diff") => Matter::Diff(Diff {
            path: path(&item)?,
            old_text: item.text("oldText")?.map(Cow::into_owned),
            new_text: item.text("newText")?.map(Cow::into_owned),
            kind: item
                .get("_meta")?
                .and_then(Members::parse)
                .unwrap_or_default()
                .text("kind")?
                .map(Cow::into_owned),
        }),
        Some("content") => {
            let block = item
                .get("content")?
                .and_then(Members::parse)
                .unwrap_or_default();
            Matter::Block(block.text("text")?.map(Cow::into_owned))
        }
        _ => Matter::Other,
    })
}

fn path(entry: &Members<'_>) -> serde_json::Result<String> {
    Ok(text(entry, "path")?.map_or_else(|| UNREADABLE_PATH.into(), Cow::into_owned))
}

/// Empty text counts as none.
fn text<'a>(object: &Members<'a>, key: &str) -> serde_json::Result<Option<Cow<'a, str>>> {
    Ok(object.text(key)?.filter(|text| !text.is_empty()))
}

fn text_at(call: &Members<'_>, pointer: &Pointer) -> serde_json::Result<Option<String>> {
    let found = pointer.find_in(call)?;
    Ok(found
        .iter()
        .filter_map(Value::as_str)
        .find(|text| !text.is_empty())
        .map(str::to_owned))
}

fn kind(name: &str) -> ToolKind {
    KINDS
        .iter()
        .find(|(known, _)| *known == name)
        .map_or(ToolKind::Other, |(_, kind)| *kind)
}

pub(super) fn kind_name(kind: ToolKind) -> &'static str {
    KINDS
        .iter()
        .find(|(_, known)| *known == kind)
        .map_or("other", |(name, _)| name)
}

fn status(name: &str) -> Status {
    match name {
        "in_progress" => Status::InProgress,
        "completed" => Status::Completed,
        "failed" => Status::Failed,
        _ => Status::Pending,
    }
}

/// An item of content, as the agent spelt it if it did.
pub(super) fn spell_content(item: &Content) -> Value {
    if let Some(Ok(verbatim)) = item.verbatim.as_deref().map(wire::read_inner) {
        return verbatim;
    }
    match item.diff() {
        Some(Diff {
            path,
            old_text,
            new_text,
            ..
        }) => {
            json!({"type": "diff", "path": path, "oldText": old_text, "newText": new_text})
        }
        None => text_content(item.text().unwrap_or_default()),
    }
}

pub(super) fn text_content(text: &str) -> Value {
    json!({"type": "content", "content": {"type": "text", "text": text}})
}
