//! The card that the editor shows for each tool call of a session.
//!
//! An editor keeps one card for each id, and a question is a state of that card. In Zed and avante any other frame
//! for the call replaces the question, and nobody can answer it then. So a card is announced once, before its
//! question, and the agent's frames wait until the question has ended.

use std::borrow::Cow;
use std::collections::VecDeque;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::flavor::strip;
use crate::wire::{self, items};

/// How the id of a card starts that is the gate's alone.
pub(crate) const OWN_CARD: &str = "acp-gate-call-";

/// Agents leave some calls without an end. The oldest cards are forgotten.
const MAX_CARDS: usize = 1024;

/// Beyond this, the oldest frames that wait behind a question are dropped.
const MAX_WITHHELD_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Cards(IndexMap<String, Card>);

struct Card {
    /// The session that shows it.
    session: String,
    /// The gate announced it, and the agent has not spoken of it since.
    is_gates_alone: bool,
    /// avante shows buttons only on a card that was given a status, and Grok announces its calls with none.
    has_status: bool,
    state: State,
}

enum State {
    /// The gate has had no say in it.
    Untouched,
    Asking(Withheld),
    Answered,
    Refused(Epitaph),
}

#[derive(Default)]
struct Withheld {
    frames: VecDeque<String>,
    bytes: usize,
}

/// What a refused card says.
#[derive(Clone)]
pub(super) struct Epitaph {
    pub(super) note: String,
    /// What a known agent says of a refusal is meant for its model, or blames the person. An unknown one's is kept.
    pub(super) keeps_agents_words: bool,
}

pub(super) fn text_content(text: &str) -> Value {
    json!({"type": "content", "content": {"type": "text", "text": text}})
}

impl Cards {
    /// An update of the agent's as the editor is to get it now, if at all. `is_visible` is false in a subagent's
    /// session that the editor knows nothing of.
    pub(super) fn relay<'f>(
        &mut self,
        frame: Cow<'f, str>,
        params: &Value,
        is_visible: bool,
    ) -> Option<Cow<'f, str>> {
        let update = &params["update"];
        let id = update["toolCallId"].as_str().unwrap_or_default();
        let is_announcement = update["sessionUpdate"] == "tool_call";
        let is_end = update["status"] == "completed" || update["status"] == "failed";
        let has_status = update["status"].is_string();
        let Some(card) = self.0.get_mut(id) else {
            if is_announcement && is_visible && !is_end {
                let session = params["sessionId"].as_str().unwrap_or_default().to_owned();
                self.insert(
                    id,
                    Card {
                        session,
                        is_gates_alone: false,
                        has_status,
                        state: State::Untouched,
                    },
                );
            }
            return Some(frame);
        };
        let relayed = match &mut card.state {
            State::Asking(withheld) => {
                withheld.push(frame.into_owned());
                return None;
            }
            // The agent has announced this card before, so it is using the id for a new call.
            State::Refused(_) if is_announcement && !card.is_gates_alone => {
                card.state = State::Untouched;
                frame
            }
            State::Refused(_) if !is_end => {
                card.is_gates_alone &= !is_announcement;
                return None;
            }
            State::Untouched => frame,
            State::Answered if !is_announcement && params["sessionId"] == card.session => frame,
            State::Answered | State::Refused(_) => card.rewrite(&frame).into(),
        };
        card.is_gates_alone = false;
        card.has_status |= has_status;
        if is_end {
            self.0.shift_remove(id);
        }
        Some(relayed)
    }

    pub(super) fn is_shown(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// Makes ready for a question. Returns the frame that the editor needs first, if any.
    pub(super) fn ask(&mut self, id: &str, session: &str, mut fields: Value) -> Option<String> {
        fields["status"] = "pending".into();
        let is_ready = self.0.get(id).is_some_and(|card| card.has_status);
        let announcement = (!is_ready).then(|| self.show(id, session, fields));
        let card = self.0.get_mut(id)?;
        card.has_status = true;
        if !matches!(card.state, State::Asking(_)) {
            card.state = State::Asking(Withheld::default());
        }
        announcement
    }

    /// Ends a question with `fields` in its place. Returns the frames for the editor, with those that waited.
    pub(super) fn answer(&mut self, id: &str, session: &str, fields: Value) -> Vec<String> {
        self.settle(id, session, fields, State::Answered)
    }

    pub(super) fn refuse(
        &mut self,
        id: &str,
        session: &str,
        mut fields: Value,
        epitaph: Epitaph,
    ) -> Vec<String> {
        fields["status"] = "failed".into();
        fields["content"] = json!([text_content(&epitaph.note)]);
        self.settle(id, session, fields, State::Refused(epitaph))
    }

    /// A call is let through under an id that was refused before.
    pub(super) fn pardon(&mut self, id: &str) {
        if let Some(card) = self
            .0
            .get_mut(id)
            .filter(|card| matches!(card.state, State::Refused(_)))
        {
            card.state = State::Answered;
        }
    }

    /// At the end of a turn: completes the approved cards that no frame of the agent's ever will.
    pub(super) fn complete_orphans(&mut self) -> Vec<String> {
        let is_orphan = |card: &Card| card.is_gates_alone && matches!(card.state, State::Answered);
        let orphans = self.0.extract_if(.., |_, card| is_orphan(card));
        orphans
            .map(|(id, card)| {
                frame(
                    "tool_call_update",
                    &id,
                    &card.session,
                    json!({"status": "completed"}),
                )
            })
            .collect()
    }

    fn settle(&mut self, id: &str, session: &str, fields: Value, state: State) -> Vec<String> {
        let mut frames = vec![self.show(id, session, fields)];
        if id.starts_with(OWN_CARD) {
            self.0.shift_remove(id);
        } else if let Some(card) = self.0.get_mut(id)
            && let State::Asking(withheld) = std::mem::replace(&mut card.state, state)
        {
            for text in withheld.frames {
                let params = wire::read(&text).unwrap_or_default()["params"].take();
                frames.extend(self.relay(text.into(), &params, true).map(Cow::into_owned));
            }
        }
        frames
    }

    /// A frame that announces the card, or updates it if the editor has it.
    fn show(&mut self, id: &str, session: &str, fields: Value) -> String {
        match self.0.get(id) {
            Some(card) => frame("tool_call_update", id, &card.session, fields),
            None => {
                self.insert(
                    id,
                    Card {
                        session: session.to_owned(),
                        is_gates_alone: true,
                        has_status: true,
                        state: State::Untouched,
                    },
                );
                frame("tool_call", id, session, fields)
            }
        }
    }

    fn insert(&mut self, id: &str, card: Card) {
        if self.0.len() >= MAX_CARDS
            && let Some(oldest) = self
                .0
                .values()
                .position(|card| !matches!(card.state, State::Asking(_)))
        {
            self.0.shift_remove_index(oldest);
        }
        self.0.insert(id.to_owned(), card);
    }
}

impl Card {
    /// Makes a frame of the agent's an update of this card.
    fn rewrite(&self, text: &str) -> String {
        let mut frame = wire::read(text).unwrap_or_default();
        frame["params"]["sessionId"] = self.session.as_str().into();
        let update = &mut frame["params"]["update"];
        if update["sessionUpdate"] == "tool_call" {
            update["sessionUpdate"] = "tool_call_update".into();
            // Grok's first title is only its tool's name.
            strip(update, "", &["title"]);
        }
        if let State::Refused(epitaph) = &self.state
            && update["status"] == "failed"
        {
            let mut content = Vec::new();
            if epitaph.keeps_agents_words {
                content.extend_from_slice(items(&update["content"]));
            } else {
                strip(update, "", &["title", "rawOutput"]);
                strip(
                    update,
                    "/_meta",
                    &["terminal_output", "terminal_output_delta"],
                );
            }
            content.push(text_content(&epitaph.note));
            update["content"] = content.into();
        }
        wire::patch(text, &frame).into_owned()
    }
}

impl Withheld {
    fn push(&mut self, frame: String) {
        while self.bytes + frame.len() > MAX_WITHHELD_BYTES
            && let Some(oldest) = self.frames.pop_front()
        {
            self.bytes -= oldest.len();
        }
        self.bytes += frame.len();
        self.frames.push_back(frame);
    }
}

fn frame(kind: &str, id: &str, session: &str, mut update: Value) -> String {
    update["sessionUpdate"] = kind.into();
    update["toolCallId"] = id.into();
    wire::notification(
        "session/update",
        &json!({"sessionId": session, "update": update}),
    )
}
