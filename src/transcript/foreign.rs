//! Any recording, the gate's own or another tool's, as the frames that the agent heard and said.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Entry, Fact, Header, Reader, Source};
use crate::core::Decision;
use crate::gate::HookMessage;
use crate::wire::{self, Members, Side};

pub(crate) const UNKNOWN_FORMAT: &str = "not a recording in a known format";
const KNOWN_FORMATS: &str = "acp-gate's own (`--record`) and its audit log, the session files of Claude Code and Codex, the \
     lab's captures, T3 Code's, acp-devtools' and acpx's";

pub(crate) enum Item {
    /// A frame, with the side that it came from.
    Frame(Side, Value),
    /// What the agent's hook said.
    Hook(Value),
    Fact(Fact),
    Decision(Decision),
}

pub(crate) struct Exchange {
    /// Only the gate's own transcripts have one.
    pub(crate) header: Option<Header>,
    pub(crate) source: Source,
    format: Format,
}

enum Format {
    /// With the editor's latest frame, which the agent heard only if it was forwarded.
    Own(Option<Box<RawValue>>),
    /// `{"from": "client", "frame": …}` or `{"direction": "outbound", "message": …}`.
    Wrapped,
    /// Frames have no ids; these are the requests that are still open.
    T3(Vec<(Side, Value, u64)>),
    Devtools(VecDeque<Item>),
}

#[derive(Deserialize)]
struct Wrapped {
    #[serde(alias = "direction")]
    from: String,
    #[serde(alias = "message", alias = "payload")]
    frame: Option<Box<RawValue>>,
}

impl Wrapped {
    fn item(&self) -> Option<Item> {
        let side = if matches!(
            self.from.as_str(),
            "client" | "outbound" | "editor-to-agent"
        ) {
            Side::Editor
        } else {
            Side::Agent
        };
        frame(side, self.frame.as_ref()?)
    }
}

/// A frame that repeats a key was never judged, and is left out.
fn frame(from: Side, raw: &RawValue) -> Option<Item> {
    wire::read(raw.get())
        .ok()
        .map(|frame| Item::Frame(from, frame))
}

impl Exchange {
    /// Tells the format from the content.
    pub(crate) fn new(mut source: Source) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Devtools {
            messages: Vec<Wrapped>,
        }

        let first = source.peek()?;
        let members = Members::parse(first);
        let has = |key: &str| {
            members
                .as_ref()
                .is_some_and(|members| members.mentions(key))
        };
        let format = if first.contains("\"acp_gate_transcript\"") {
            let Reader { header, source } = Reader::new(source)?;
            return Ok(Self {
                header: Some(header),
                source,
                format: Format::Own(None),
            });
        } else if (has("from") && has("frame")) || (has("direction") && has("message")) {
            Format::Wrapped
        } else if has("type") && first.contains("\"transcript_start\"") {
            Format::T3(Vec::new())
        } else {
            let unknown = format!(
                "{}: {UNKNOWN_FORMAT}, which are {KNOWN_FORMATS}",
                source.name
            );
            let Devtools { messages } = source
                .document()
                .map_err(|error| format!("{unknown} ({error})"))?;
            Format::Devtools(messages.iter().filter_map(Wrapped::item).collect())
        };
        Ok(Self {
            header: None,
            source,
            format,
        })
    }

    pub(crate) fn next(&mut self) -> Result<Option<Item>, String> {
        loop {
            let item = match &mut self.format {
                Format::Devtools(items) => return Ok(items.pop_front()),
                Format::Wrapped => self.source.next::<Wrapped>()?.map(|line| line.item()),
                Format::T3(open) => self
                    .source
                    .next::<Value>()?
                    .map(|line| t3(&line, open, self.source.line as u64)),
                Format::Own(latest) => self.source.next::<Entry>()?.map(|entry| match entry {
                    Entry::FromEditor(raw) => latest.replace(raw).and(None),
                    Entry::Forwarded(Side::Agent) => frame(Side::Editor, &latest.take()?),
                    Entry::ToAgent(raw) => frame(Side::Editor, &raw),
                    Entry::FromAgent(raw) => frame(Side::Agent, &raw),
                    Entry::Hook(HookMessage::Call { says, .. }) => Some(Item::Hook(says)),
                    Entry::Fact(fact) => Some(Item::Fact(fact)),
                    Entry::Decision(decision) => Some(Item::Decision(decision)),
                    _ => None,
                }),
            };
            match item {
                Some(None) => {}
                item => return Ok(item.flatten()),
            }
        }
    }
}

fn t3(line: &Value, open: &mut Vec<(Side, Value, u64)>, serial: u64) -> Option<Item> {
    let from = match line["type"].as_str()? {
        "expect_outbound" => Side::Editor,
        "emit_inbound" => Side::Agent,
        _ => return None,
    };
    let given: Value = serde_json::from_str(
        &line["frame"]
            .to_string()
            .replace("<workspace>", "/workspace"),
    )
    .ok()?;
    let method = &given["method"];
    let params = &given["params"];
    Some(Item::Frame(
        from,
        match given["kind"].as_str()? {
            "request" => {
                open.push((from, method.clone(), serial));
                json!({"jsonrpc": "2.0", "id": serial, "method": method, "params": params})
            }
            "response" => {
                let (.., id) = open.remove(
                    open.iter()
                        .position(|(asker, asked, _)| *asker != from && asked == method)?,
                );
                let key = if given["error"].is_null() {
                    "result"
                } else {
                    "error"
                };
                json!({"jsonrpc": "2.0", "id": id, key: given[key]})
            }
            _ => json!({"jsonrpc": "2.0", "method": method, "params": params}),
        },
    ))
}
