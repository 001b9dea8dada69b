//! Lays a question out so that each editor shows all of it: the action, why it is asked, and what
//! the answers do.

use serde_json::{Value, json};

use super::call::{kind_name, spell_content, text_content};
use crate::core::{Description, Meaning, Offer, Question};
use crate::message::{Editor, Matter, OptionKind, ToolCall, ToolKind};
use crate::policy::Term;
use crate::text;

/// Zed shows one line of any title but a command's, and about this much of that.
const HEADER_CHARS: usize = 60;

pub(super) struct Layout<'a> {
    pub(super) editor: Editor,
    pub(super) question: &'a Question,
}

/// The call as a card shows it, with no question on it.
pub(super) fn card(description: &Description, call: &ToolCall) -> Value {
    let mut card = json!({"title": description.title, "kind": kind_name(description.kind)});
    if !call.input.is_null() {
        card["rawInput"] = call.input.clone();
    }
    if !call.located.is_empty() {
        card["locations"] = call
            .located
            .iter()
            .map(|path| json!({"path": path}))
            .collect();
    }
    card
}

/// The same for a call that is not run. On a command's card, Zed shows that in the title alone.
pub(super) fn refused_card(description: &Description, call: &ToolCall, editor: Editor) -> Value {
    let mut card = card(description, call);
    if editor == Editor::Zed && description.kind == ToolKind::Execute {
        card["title"] = format!("# Not run\n{}", description.title).into();
    }
    card
}

impl Layout<'_> {
    /// The request's `toolCall`, less its id.
    pub(super) fn tool_call(&self) -> Value {
        let mut shown = card(&self.question.description, &self.question.call);
        shown["title"] = self.title().into();
        shown["status"] = "pending".into();
        shown["content"] = self.content().into();
        shown
    }

    /// CodeCompanion shows nothing of an edit but its first diff, so the rest goes in the chat.
    pub(super) fn preface(&self) -> Option<String> {
        let warning = match self.question.call.diffs().count() {
            _ if self.editor != Editor::CodeCompanion => return None,
            0 => return None,
            1 => String::new(),
            count => format!(" **Only the first of {count} changes is shown below.**"),
        };
        Some(format!(
            "{}. {}{warning}",
            self.question.description.title,
            self.note()
        ))
    }

    fn title(&self) -> String {
        let Description {
            title,
            kind,
            arguments,
            ..
        } = &self.question.description;
        let title = if *kind == ToolKind::Execute && self.needs_fence() {
            format!("\n{}", text::block(title))
        } else {
            title.clone()
        };
        if self.editor.shows_whole_request() {
            return title;
        }
        let mut paragraphs = vec![title];
        paragraphs.extend(arguments.clone());
        if self.editor != Editor::Unknown && *kind == ToolKind::SwitchMode {
            let plan = self
                .question
                .call
                .content
                .iter()
                .filter_map(|item| item.text());
            paragraphs.extend(plan.map(text::block));
        }
        paragraphs.push(self.note());
        join(paragraphs, "\n\n")
    }

    /// Whether the editor would read a command as Markdown, which can hide parts of it.
    fn needs_fence(&self) -> bool {
        let title = &self.question.description.title;
        match self.editor {
            Editor::CodeCompanion => true,
            // It has a fence of its own, of three backticks, for a title that is the input's
            // command.
            Editor::AgentShell => {
                title.contains("```") || self.question.call.input["command"] != *title
            }
            _ => false,
        }
    }

    /// CodeCompanion looks for a diff in the first item alone. Zed would show a terminal in place
    /// of all other items, so that is left out.
    fn content(&self) -> Vec<Value> {
        let items = &self.question.call.content;
        let diffs = items.iter().filter(|item| item.diff().is_some());
        let mut content: Vec<Value> = diffs.map(|diff| spell_content(diff)).collect();
        // avante has all words in the title, and keeps old content on a card that is emptied.
        if self.editor == Editor::Avante {
            return content;
        }
        let words = self.words();
        if !words.is_empty() {
            content.push(text_content(&words));
        }
        let blocks = items
            .iter()
            .filter(|item| matches!(item.matter, Matter::Block(_)));
        content.extend(blocks.map(|block| spell_content(block)));
        content
    }

    fn words(&self) -> String {
        let Description {
            title,
            kind,
            arguments,
            ..
        } = &self.question.description;
        let mut paragraphs = Vec::new();
        if *kind != ToolKind::Execute
            && (title.contains('\n') || title.chars().count() > HEADER_CHARS)
        {
            paragraphs.push(title.clone());
        }
        paragraphs.extend(arguments.clone());
        paragraphs.push(self.note());
        join(paragraphs, "\n\n")
    }

    fn note(&self) -> String {
        let Question {
            why,
            description,
            offers,
            ..
        } = self.question;
        let mut sentences: Vec<String> = why.iter().chain(&description.remarks).cloned().collect();
        sentences.extend(offers.iter().filter_map(|offer| self.consequence(offer)));
        let mut yeses = offers.iter().filter(|offer| offer.kind == OptionKind::Once);
        // CodeCompanion gives every yes the same key, and the last one keeps it.
        if self.editor == Editor::CodeCompanion
            && let Some(last) = yeses.next_back()
            && (yeses.next().is_some() || matches!(last.meaning, Meaning::Pick(_)))
        {
            let answer = text::span(&last.name);
            sentences.push(format!(
                "Accepting answers {answer}. For another answer, reject and type it."
            ));
        }
        join(sentences, " ")
    }

    /// What an answer does besides letting this call go on.
    fn consequence(&self, offer: &Offer) -> Option<String> {
        match (&offer.meaning, offer.kind) {
            (Meaning::Always(_, rules), _) => {
                let rules: Vec<String> = rules.iter().map(|rule| text::span(rule)).collect();
                let extent = match self.question.term {
                    Term::ForGood => "in this repository",
                    Term::OneRun => "for the rest of this run",
                };
                Some(format!("\"Always\" allows {} {extent}.", rules.join(", ")))
            }
            // The rest is in the option's name.
            _ if self.editor.shows_whole_request() => None,
            (Meaning::Switch(_, mode), OptionKind::Always) => {
                Some(format!("\"Always\" switches to {mode} mode."))
            }
            (Meaning::Switch(_, mode), _) => Some(format!("Accepting switches to {mode} mode.")),
            (Meaning::Allow(_), OptionKind::Always) => Some(format!(
                "\"Always\" is the agent's own {}.",
                text::span(&offer.name)
            )),
            _ => None,
        }
    }
}

fn join(mut parts: Vec<String>, separator: &str) -> String {
    parts.retain(|part| !part.is_empty());
    parts.join(separator)
}
