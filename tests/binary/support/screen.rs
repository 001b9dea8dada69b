//! Holds all that an editor is sent to the rules of presentation in `docs/editors.md`.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::Value;

/// What an editor knows, and would show.
#[derive(Default)]
pub(crate) struct Screen {
    client: String,
    /// The folder of the session that was opened last.
    workspace: Option<String>,
    open_sessions: Vec<Value>,
    /// By session and call.
    cards: HashMap<(String, String), Card>,
    refused: HashSet<(String, String)>,
    /// The calls whose questions are open, by the id of the request.
    waiting: HashMap<String, String>,
    /// The lines about refusals since the last sign of anything else.
    refusal_lines: usize,
    /// A card was refused, and the chat has not said so yet.
    owes_line: bool,
}

#[derive(Default)]
struct Card {
    announcements: usize,
    has_status: bool,
    was_asked: bool,
    shows_question: bool,
    has_terminal: bool,
}

macro_rules! require {
    ($holds:expr, $($why:tt)*) => {
        if !$holds {
            return Err(format!($($why)*));
        }
    };
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn content(call: &Value) -> &[Value] {
    call["content"].as_array().map_or(&[], Vec::as_slice)
}

fn has_item(call: &Value, kind: &str) -> bool {
    content(call).iter().any(|item| item["type"] == kind)
}

fn words(call: &Value) -> String {
    content(call)
        .iter()
        .map(|item| text(&item["content"]["text"]))
        .collect()
}

impl Screen {
    /// A frame of the editor's.
    pub(crate) fn send(&mut self, frame: &Value) {
        let params = &frame["params"];
        match text(&frame["method"]) {
            "" => _ = self.waiting.remove(&frame["id"].to_string()),
            "initialize" => self.client = text(&params["clientInfo"]["name"]).to_owned(),
            "session/prompt" => {
                self.open_sessions.push(params["sessionId"].clone());
                self.refusal_lines = 0;
            }
            _ => {
                self.workspace = params["cwd"]
                    .as_str()
                    .map(str::to_owned)
                    .or(self.workspace.take())
            }
        }
    }

    /// A frame for the editor. The error names the rule that it breaks.
    pub(crate) fn receive(&mut self, frame: &Value) -> Result<(), String> {
        let (params, update) = (&frame["params"], &frame["params"]["update"]);
        match text(&frame["method"]) {
            "session/request_permission" => self.on_request(&frame["id"], params),
            "$/cancel_request" => {
                self.waiting.remove(&params["requestId"].to_string());
                Ok(())
            }
            "session/update" if update["toolCallId"].is_string() => {
                self.on_card(&params["sessionId"], update)
            }
            "session/update" if update["_meta"]["acp-gate"]["notice"] == true => {
                self.on_notice(text(&update["content"]["text"]))
            }
            "" if text(&frame["error"]["message"]).starts_with("acp-gate") => {
                require_plain_words(text(&frame["error"]["message"]))
            }
            _ => Ok(()),
        }
    }

    /// The gate has nothing more to send for now.
    pub(crate) fn rest(&self) -> Result<(), String> {
        require!(!self.owes_line, "a refusal left no line in the chat");
        let mut cards = self.cards.iter();
        let stale = cards.find(|((_, call), card)| card.shows_question && !self.is_waiting(call));
        require!(stale.is_none(), "an answered card still shows its question");
        Ok(())
    }

    fn is_waiting(&self, call: &str) -> bool {
        self.waiting.values().any(|waiting| waiting == call)
    }

    fn on_request(&mut self, id: &Value, params: &Value) -> Result<(), String> {
        let (call, about) = (&params["toolCall"], &params["_meta"]["acp-gate"]);
        let (call_id, title) = (text(&call["toolCallId"]), text(&call["title"]));
        require!(
            !self.is_waiting(call_id),
            "a second question replaces the first"
        );
        self.waiting.insert(id.to_string(), call_id.to_owned());
        self.refusal_lines = 0;
        let card = self
            .cards
            .entry((text(&params["sessionId"]).into(), call_id.into()))
            .or_default();
        require!(
            card.announcements == 1,
            "the call was announced {} times before its request",
            card.announcements
        );
        require!(
            card.has_status,
            "a card with no status gets no buttons in avante"
        );
        (card.was_asked, card.shows_question) = (true, true);

        let command = text(&about["action"])
            .strip_prefix("Bash(")
            .and_then(|rest| rest.strip_suffix(')'));
        if let Some(command) =
            command.filter(|_| call["rawInput"]["env"].as_array().is_none_or(Vec::is_empty))
        {
            require_whole(command, title)?;
        }
        require!(
            !has_item(call, "diff") || content(call)[0]["type"] == "diff",
            "the diff is not the first item"
        );
        require!(!has_item(call, "terminal"), "a terminal hides the reason");

        let note = words(call);
        let shows_content = ["zed", "agent-shell"].contains(&self.client.as_str());
        let visible = if shows_content { &note } else { title };
        let is_question = text(&about["reason"]).contains("has a question");
        require!(
            is_question || visible.contains("acp-gate asks "),
            "the reason is not shown"
        );
        for name in params["options"]
            .as_array()
            .unwrap()
            .iter()
            .map(|option| text(&option["name"]))
        {
            for rule in about["rules"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|_| name.starts_with("Always allow"))
            {
                require!(
                    visible.contains(text(rule)),
                    "the rule that \"always\" stores is not shown"
                );
            }
            let mode = name
                .strip_prefix("Leave plan for ")
                .or(name.strip_prefix("Allow, and switch to "));
            require!(
                shows_content || mode.is_none_or(|mode| title.contains(mode)),
                "the next mode is not shown"
            );
        }
        let own_words = content(call)
            .iter()
            .map(|item| text(&item["content"]["text"]));
        let reason = own_words
            .flat_map(str::lines)
            .find(|line| line.starts_with("acp-gate asks"));
        if command.is_none() && self.open_sessions.contains(&params["sessionId"]) {
            self.require_relative_paths(title.lines().next().unwrap_or_default())?;
        }
        require_plain_words(reason.unwrap_or_default())
    }

    fn on_card(&mut self, session: &Value, update: &Value) -> Result<(), String> {
        let call_id = text(&update["toolCallId"]);
        require!(
            !self.is_waiting(call_id),
            "a frame for the call replaces its question"
        );
        let key = (text(session).to_owned(), call_id.to_owned());
        let card = self.cards.entry(key.clone()).or_default();
        card.announcements += usize::from(update["sessionUpdate"] == "tool_call");
        require!(
            !card.was_asked || card.announcements == 1,
            "the call was announced again after its request"
        );
        if std::mem::take(&mut card.shows_question) {
            require!(
                update["content"].is_array() && update["title"].is_string(),
                "the question stays on the card"
            );
            let is_restored = has_item(update, "terminal") || update["status"] == "failed";
            require!(
                !card.has_terminal || is_restored,
                "the command's output has lost its terminal"
            );
        }
        card.has_status |= update["status"].is_string();
        card.has_terminal |= has_item(update, "terminal");
        let note = words(update);
        let is_refusal = ["Denied: ", "Not run: ", "Rejected."]
            .iter()
            .any(|start| note.starts_with(start));
        if update["status"] == "failed" && (is_refusal || self.refused.contains(&key)) {
            require_plain_words(&note)?;
            let is_news = self.refused.insert(key.clone())
                && note != "Rejected."
                && self.open_sessions.contains(session);
            self.owes_line |= is_news && self.refusal_lines == 0;
        }
        if update["status"] == "failed" || update["status"] == "completed" {
            self.cards.remove(&key);
        }
        Ok(())
    }

    fn on_notice(&mut self, notice: &str) -> Result<(), String> {
        let notice = notice.trim().trim_start_matches("**acp-gate:** ");
        if notice.starts_with("Denied ") || notice.starts_with("Withdrew ") {
            require!(
                notice.lines().count() == 1 && notice.len() < 600,
                "a refusal takes more than a short line"
            );
            (self.refusal_lines, self.owes_line) = (self.refusal_lines + 1, false);
        }
        if notice.starts_with("Denied editing ") || notice.starts_with("Denied reading ") {
            self.require_relative_paths(notice)?;
        }
        require_plain_words(notice)
    }

    fn require_relative_paths(&self, words: &str) -> Result<(), String> {
        let is_absolute = self
            .workspace
            .as_ref()
            .is_some_and(|folder| words.contains(&format!("`{folder}/")));
        require!(!is_absolute, "a path in the workspace is absolute");
        Ok(())
    }
}

fn require_whole(command: &str, title: &str) -> Result<(), String> {
    let is_printable = command
        .chars()
        .all(|c| c == '\n' || c == '\t' || c.is_ascii_graphic() || c == ' ');
    if title.contains("shortened by acp-gate") {
        let (first, last) = (
            command.lines().next().unwrap(),
            command.lines().last().unwrap(),
        );
        require!(
            command.contains("<<"),
            "more than a here-document is shortened"
        );
        require!(
            title.contains(first) && title.contains(last),
            "a shortened command has lost a line of its own"
        );
    } else {
        require!(
            !is_printable || title.contains(command),
            "the title does not hold the whole command"
        );
    }
    Ok(())
}

fn require_plain_words(words: &str) -> Result<(), String> {
    static JARGON: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\brow \d|admitted|Do not (try|retry)|The user re|Hook denied").unwrap()
    });
    JARGON.find(words).map_or(Ok(()), |found| {
        Err(format!("{:?} is not for a person", found.as_str()))
    })
}
