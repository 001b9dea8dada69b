//! Lays a question out so that each editor shows all of it: the action, why it is asked, and what the answers do.

use agent_client_protocol::v1::schema::PermissionOptionKind as Kind;
use serde_json::{Value, json};

use super::cards::text_content;
use super::editor::Editor;
use super::offers::{Meaning, Offer};
use super::wording::Description;
use crate::flavor::ToolCall;
use crate::text;

/// Zed shows one line of any title but a command's, and about this much of that.
const HEADER_CHARS: usize = 60;

pub(super) struct Layout<'a> {
    pub(super) editor: Editor,
    pub(super) description: &'a Description,
    pub(super) call: &'a ToolCall,
    /// A sentence that says why it is asked. The agent's own questions need none.
    pub(super) why: Option<String>,
    pub(super) offers: &'a [Offer],
}

/// The call as a card shows it, with no question on it.
pub(super) fn card(description: &Description, call: &ToolCall) -> Value {
    let mut card = json!({"title": description.title, "kind": description.kind});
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

/// The same for a call that is not run. Zed shows no sign of that on a command's card but its title.
pub(super) fn refused_card(description: &Description, call: &ToolCall, editor: Editor) -> Value {
    let mut card = card(description, call);
    if editor == Editor::Zed && description.kind == "execute" {
        card["title"] = format!("# Not run\n{}", description.title).into();
    }
    card
}

impl Layout<'_> {
    /// The request's `toolCall`, less its id.
    pub(super) fn tool_call(&self) -> Value {
        let mut shown = card(self.description, self.call);
        shown["title"] = self.title().into();
        shown["status"] = "pending".into();
        shown["content"] = self.content().into();
        shown
    }

    /// What has to be said in the chat, since CodeCompanion shows nothing of an edit but its first diff.
    pub(super) fn preface(&self) -> Option<String> {
        let warning = match self.items("diff").count() {
            _ if self.editor != Editor::CodeCompanion => return None,
            0 => return None,
            1 => String::new(),
            count => format!(" **Only the first of {count} changes is shown below.**"),
        };
        Some(format!(
            "{}. {}{warning}",
            self.description.title,
            self.note()
        ))
    }

    fn title(&self) -> String {
        let Description {
            title,
            kind,
            arguments,
            ..
        } = self.description;
        let title = if *kind == "execute" && self.needs_fence() {
            format!("\n{}", text::block(title))
        } else {
            title.clone()
        };
        if self.editor.shows_whole_request() {
            return title;
        }
        let mut paragraphs = vec![title];
        paragraphs.extend(arguments.clone());
        if self.editor != Editor::Unknown && *kind == "switch_mode" {
            let plan = self
                .items("content")
                .filter_map(|item| item["content"]["text"].as_str());
            paragraphs.extend(plan.map(text::block));
        }
        paragraphs.push(self.note());
        join(paragraphs, "\n\n")
    }

    /// Whether the editor would read a command as Markdown, which can hide parts of it.
    fn needs_fence(&self) -> bool {
        let title = &self.description.title;
        match self.editor {
            Editor::CodeCompanion => true,
            // It has a fence of its own, of three backticks, for a title that is the input's command.
            Editor::AgentShell => title.contains("```") || self.call.input["command"] != *title,
            _ => false,
        }
    }

    /// CodeCompanion looks for a diff in the first item alone. Zed shows a terminal in place of all other items.
    fn content(&self) -> Vec<Value> {
        let Description {
            title,
            kind,
            arguments,
            ..
        } = self.description;
        let mut paragraphs = Vec::new();
        if *kind != "execute" && (title.contains('\n') || title.chars().count() > HEADER_CHARS) {
            paragraphs.push(title.clone());
        }
        paragraphs.extend(arguments.clone());
        paragraphs.push(self.note());
        let words = join(paragraphs, "\n\n");
        let mut content: Vec<Value> = self.items("diff").cloned().collect();
        // avante has all words in the title, and keeps old content on a card whose content is emptied.
        if self.editor != Editor::Avante {
            content.extend((!words.is_empty()).then(|| text_content(&words)));
            content.extend(self.items("content").cloned());
        }
        content
    }

    fn items(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.call
            .content
            .iter()
            .filter(move |item| item["type"] == kind)
    }

    fn note(&self) -> String {
        let mut sentences: Vec<String> = self
            .why
            .iter()
            .chain(&self.description.remarks)
            .cloned()
            .collect();
        sentences.extend(
            self.offers
                .iter()
                .filter_map(|offer| self.consequence(offer)),
        );
        let mut yeses = self
            .offers
            .iter()
            .filter(|offer| offer.kind == Kind::AllowOnce);
        // CodeCompanion gives every yes the same key, and the last one keeps it.
        if self.editor == Editor::CodeCompanion
            && let Some(last) = yeses.next_back()
            && (yeses.next().is_some() || matches!(last.meaning, Meaning::Pick(_)))
        {
            let answer = text::span(last.name());
            sentences.push(format!(
                "Accepting answers {answer}. For another answer, reject and type it."
            ));
        }
        join(sentences, " ")
    }

    /// What an answer does besides letting this call go on.
    fn consequence(&self, offer: &Offer) -> Option<String> {
        match (&offer.meaning, offer.kind) {
            (Meaning::Always(rules), _) => {
                let rules: Vec<String> = rules.iter().map(|rule| text::span(rule)).collect();
                Some(format!(
                    "\"Always\" allows {} in this repository.",
                    rules.join(", ")
                ))
            }
            // The rest is in the option's name.
            _ if self.editor.shows_whole_request() => None,
            (Meaning::Switch(_, mode), Kind::AllowAlways) => {
                Some(format!("\"Always\" switches to {mode} mode."))
            }
            (Meaning::Switch(_, mode), _) => Some(format!("Accepting switches to {mode} mode.")),
            (Meaning::Allow(_), Kind::AllowAlways) => Some(format!(
                "\"Always\" is the agent's own {}.",
                text::span(offer.name())
            )),
            _ => None,
        }
    }
}

fn join(mut parts: Vec<String>, separator: &str) -> String {
    parts.retain(|part| !part.is_empty());
    parts.join(separator)
}
