//! The card that the editor shows for each tool call of a session.
//!
//! An editor keeps one card for each id, and a question is a state of that card. In Zed and avante
//! any other frame for the call replaces the question, and nobody can answer it then. So a card is
//! announced once, before its question, and the agent's frames wait until the question has ended.

use std::borrow::Cow;
use std::collections::VecDeque;

use serde_json::{Value, json};

use super::call::{spell_content, text_content};
use super::{layout, update};
use crate::core::{CardChange, CardId, Question};
use crate::message::{ById, CallId, CallUpdate, Editor, MAX_OPEN, SessionId};
use crate::wire::{self, items, strip};

/// Agents leave some calls without an end. The oldest cards are forgotten.
const MAX_CARDS: usize = 2 * MAX_OPEN;

/// Beyond this, the oldest frames that wait behind a question are dropped.
const MAX_WITHHELD_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Cards(ById<CallId, Card>);

struct Card {
    shown_in: SessionId,
    /// The gate announced it, and the agent has not spoken of it since.
    is_gates_alone: bool,
    /// avante shows buttons only on a card that has a status, and Grok announces calls with none.
    has_status: bool,
    state: CardState,
}

enum CardState {
    /// The gate has had no say in it.
    Untouched,
    Asking(Withheld),
    Answered,
    Refused {
        note: String,
        keeps_agents_words: bool,
    },
}

#[derive(Default)]
struct Withheld {
    frames: VecDeque<(Heading, String)>,
    bytes: usize,
}

/// What a frame of the agent's means for a card.
struct Heading {
    session: SessionId,
    is_announcement: bool,
    has_status: bool,
    is_end: bool,
}

impl Cards {
    /// A frame of the agent's as the editor is to get it now, if at all. With `opens_card` false,
    /// an announcement is passed on and not remembered.
    pub(crate) fn relay<'f>(
        &mut self,
        frame: Cow<'f, str>,
        update: &CallUpdate,
        shown_in: &SessionId,
        opens_card: bool,
    ) -> Option<Cow<'f, str>> {
        let heading = Heading {
            session: shown_in.clone(),
            is_announcement: update.is_announcement,
            has_status: update.patch.status.is_some(),
            is_end: update.is_end(),
        };
        self.pass(&update.call, heading, frame, opens_card)
    }

    /// Whether the agent has announced the call, and not ended it.
    pub(crate) fn is_announced(&self, id: &CallId) -> bool {
        self.0.get(id).is_some_and(|card| !card.is_gates_alone)
    }

    /// Makes ready for a question. Returns the frame that the editor needs first, if any.
    pub(crate) fn ask(&mut self, question: &Question) -> Option<String> {
        let id = &question.card;
        let is_ready = self.0.get(&id.call).is_some_and(|card| card.has_status);
        let announcement = (!is_ready).then(|| {
            let mut fields = layout::card(&question.description, &question.call);
            fields["status"] = "pending".into();
            self.show(id, fields)
        });
        let card = self.0.get_mut(&id.call)?;
        card.has_status = true;
        if !matches!(card.state, CardState::Asking(_)) {
            card.state = CardState::Asking(Withheld::default());
        }
        announcement
    }

    /// Returns the frames for the editor, with those that waited behind a question.
    pub(crate) fn change(
        &mut self,
        id: &CardId,
        change: CardChange,
        editor: Editor,
    ) -> Vec<String> {
        match change {
            CardChange::Reopen => {
                if let Some(card) = self.0.get_mut(&id.call)
                    && matches!(card.state, CardState::Refused { .. })
                {
                    card.state = CardState::Answered;
                }
                Vec::new()
            }
            CardChange::Clear {
                title,
                mut content,
                is_allowed,
            } => {
                let mut fields = json!({"title": title});
                // No frame of the agent's will ever end a card of the gate's own.
                if id.call.is_own() {
                    content.retain(|item| item.diff().is_some());
                    fields["status"] = if is_allowed { "completed" } else { "failed" }.into();
                }
                // This brings back the terminal in which Zed shows a command's output.
                fields["content"] = content.iter().map(|item| spell_content(item)).collect();
                self.settle(id, fields, CardState::Answered)
            }
            CardChange::Close {
                is_optional: true, ..
            } if !self.0.contains_key(&id.call) => Vec::new(),
            CardChange::Close {
                description,
                call,
                note,
                keeps_agents_words,
                ..
            } => {
                let mut fields = layout::refused_card(&description, &call, editor);
                fields["status"] = "failed".into();
                fields["content"] = json!([text_content(&note)]);
                self.settle(
                    id,
                    fields,
                    CardState::Refused {
                        note,
                        keeps_agents_words,
                    },
                )
            }
        }
    }

    /// At the end of a turn: completes the approved cards that no frame of the agent's ever will.
    pub(crate) fn complete_orphans(&mut self) -> Vec<String> {
        let is_orphan =
            |card: &Card| card.is_gates_alone && matches!(card.state, CardState::Answered);
        let mut frames = Vec::new();
        for (id, card) in self.0.extract_if(.., |_, card| is_orphan(card)) {
            frames.push(frame(
                "tool_call_update",
                &id,
                &card.shown_in,
                json!({"status": "completed"}),
            ));
        }
        frames
    }

    fn pass<'f>(
        &mut self,
        id: &CallId,
        heading: Heading,
        frame: Cow<'f, str>,
        opens_card: bool,
    ) -> Option<Cow<'f, str>> {
        let Heading {
            is_announcement,
            has_status,
            is_end,
            ..
        } = heading;
        let Some(card) = self.0.get_mut(id) else {
            if is_announcement && opens_card && !is_end {
                let state = CardState::Untouched;
                self.insert(
                    id,
                    Card {
                        shown_in: heading.session,
                        is_gates_alone: false,
                        has_status,
                        state,
                    },
                );
            }
            return Some(frame);
        };
        let relayed = match &mut card.state {
            CardState::Asking(withheld) => {
                withheld.push(heading, frame.into_owned());
                return None;
            }
            // The agent has announced this card before, so it is using the id for a new call.
            CardState::Refused { .. } if is_announcement && !card.is_gates_alone => {
                card.state = CardState::Untouched;
                frame
            }
            CardState::Refused { .. } if !is_end => {
                card.is_gates_alone &= !is_announcement;
                return None;
            }
            CardState::Untouched => frame,
            CardState::Answered if !is_announcement && heading.session == card.shown_in => frame,
            CardState::Answered | CardState::Refused { .. } => card.rewrite(&frame)?.into(),
        };
        card.is_gates_alone = false;
        card.has_status |= has_status;
        if is_end {
            self.0.shift_remove(id);
        }
        Some(relayed)
    }

    fn settle(&mut self, id: &CardId, fields: Value, state: CardState) -> Vec<String> {
        let mut frames = vec![self.show(id, fields)];
        if id.call.is_own() {
            self.0.shift_remove(&id.call);
        } else if let Some(card) = self.0.get_mut(&id.call)
            && let CardState::Asking(withheld) = std::mem::replace(&mut card.state, state)
        {
            for (heading, frame) in withheld.frames {
                frames.extend(
                    self.pass(&id.call, heading, frame.into(), true)
                        .map(Cow::into_owned),
                );
            }
        }
        frames
    }

    /// A frame that announces the card, or updates it if the editor has it.
    fn show(&mut self, id: &CardId, fields: Value) -> String {
        if let Some(card) = self.0.get(&id.call) {
            return frame("tool_call_update", &id.call, &card.shown_in, fields);
        }
        let shown_in = id.shown_in.clone();
        self.insert(
            &id.call,
            Card {
                shown_in,
                is_gates_alone: true,
                has_status: true,
                state: CardState::Untouched,
            },
        );
        frame("tool_call", &id.call, &id.shown_in, fields)
    }

    fn insert(&mut self, id: &CallId, card: Card) {
        let is_idle = |card: &Card| !matches!(card.state, CardState::Asking(_));
        if self.0.len() >= MAX_CARDS
            && let Some(oldest) = self.0.values().position(is_idle)
        {
            self.0.shift_remove_index(oldest);
        }
        self.0.insert(id.clone(), card);
    }
}

impl Card {
    /// Makes a frame of the agent's an update of this card. `None` if it repeats a key.
    fn rewrite(&self, text: &str) -> Option<String> {
        let mut frame = wire::read(text).ok()?;
        frame["params"]["sessionId"] = json!(self.shown_in);
        let update = &mut frame["params"]["update"];
        if update["sessionUpdate"] == "tool_call" {
            update["sessionUpdate"] = "tool_call_update".into();
            // Grok's first title is only its tool's name.
            strip(update, "", &["title"]);
        }
        if let CardState::Refused {
            note,
            keeps_agents_words,
        } = &self.state
            && update["status"] == "failed"
        {
            let mut content = Vec::new();
            if *keeps_agents_words {
                content.extend_from_slice(items(&update["content"]));
            } else {
                strip(update, "", &["title", "rawOutput"]);
                strip(
                    update,
                    "/_meta",
                    &["terminal_output", "terminal_output_delta"],
                );
            }
            content.push(text_content(note));
            update["content"] = content.into();
        }
        Some(wire::patch(text, &frame).into_owned())
    }
}

impl Withheld {
    fn push(&mut self, heading: Heading, frame: String) {
        while self.bytes + frame.len() > MAX_WITHHELD_BYTES
            && let Some((_, oldest)) = self.frames.pop_front()
        {
            self.bytes -= oldest.len();
        }
        self.bytes += frame.len();
        self.frames.push_back((heading, frame));
    }
}

fn frame(kind: &str, id: &CallId, session: &SessionId, mut fields: Value) -> String {
    fields["sessionUpdate"] = kind.into();
    fields["toolCallId"] = json!(id);
    update::frame(session, fields)
}
