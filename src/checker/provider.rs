//! Chat Completions and the Messages API: what is sent, and what an answer says.
//!
//! Requests hold the model, the messages and a token cap, and nothing else: reasoning models reject
//! `temperature`, and compatible servers differ on the rest.

use std::fmt;

use serde_json::{Value, json};
use url::Url;

use super::prompt::POLICY;

use crate::wire::items;

/// Thinking counts against the cap.
const MAX_TOKENS: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Provider {
    OpenAi,
    Anthropic,
}

impl Provider {
    pub(crate) fn base_url(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com/v1",
        }
    }

    pub(crate) fn key_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }

    pub(crate) fn url_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Anthropic => "ANTHROPIC_BASE_URL",
        }
    }

    /// Anthropic's SDKs take a base without the version, and OpenAI's one with it.
    pub(super) fn url_of_requests(self, base: &Url) -> Url {
        let path = base.path().trim_end_matches('/');
        let mut url = base.clone();
        url.set_path(&match self {
            Self::OpenAi => format!("{path}/chat/completions"),
            Self::Anthropic => format!("{}/v1/messages", path.trim_end_matches("/v1")),
        });
        url
    }

    /// The names for the token cap, to be tried in this order. OpenAI's reasoning models refuse the
    /// older name, while Mistral refuses the newer and Ollama ignores it.
    pub(super) fn cap_fields(self, base: &Url) -> &'static [&'static str] {
        match (self, base.host_str()) {
            (Self::Anthropic, _) => &["max_tokens"],
            (Self::OpenAi, Some("api.openai.com")) => &["max_completion_tokens", "max_tokens"],
            (Self::OpenAi, _) => &["max_tokens", "max_completion_tokens"],
        }
    }

    pub(super) fn request(self, model: &str, question: &str, cap_field: Option<&str>) -> Value {
        let asked = json!({"role": "user", "content": question});
        let mut body = match self {
            Self::OpenAi => {
                json!({"model": model, "messages": [{"role": "system", "content": POLICY}, asked]})
            }
            Self::Anthropic => json!({"model": model, "system": POLICY, "messages": [asked]}),
        };
        if let Some(field) = cap_field {
            body[field] = MAX_TOKENS.into();
        }
        body
    }

    /// Ollama cuts the start of a prompt that is too long, which is the policy, and answers as usual.
    fn check_prompt_was_read(self, body: &Value, question: &str) -> Result<(), String> {
        let counts: &[&str] = match self {
            Self::OpenAi => &["prompt_tokens"],
            Self::Anthropic => &[
                "input_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
            ],
        };
        let counts = counts
            .iter()
            .filter_map(|name| body["usage"][name].as_u64());
        let read = counts.fold(0, u64::saturating_add);
        let fewest = fewest_tokens(POLICY) + fewest_tokens(question);
        if (1..fewest as u64).contains(&read) {
            return Err(format!(
                "its server cut the prompt, and read {read} tokens of at least {fewest}; give the model \
                 a longer context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
            ));
        }
        Ok(())
    }

    pub(super) fn final_text(self, body: &Value, question: &str) -> Result<String, String> {
        self.check_prompt_was_read(body, question)?;
        let (stop, text) = match self {
            Self::OpenAi => match items(&body["choices"]) {
                [choice] => (
                    &choice["finish_reason"],
                    text_of(&choice["message"]["content"]),
                ),
                _ => return Err("its answer did not hold exactly one choice".into()),
            },
            Self::Anthropic => (&body["stop_reason"], text_of(&body["content"])),
        };
        match stop.as_str() {
            None | Some("stop" | "end_turn") => Ok(text),
            Some("length" | "max_tokens") => Err("its answer was cut off at the token cap".into()),
            Some(other) => Err(format!("its answer ended with {other}")),
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        })
    }
}

/// Text, or the text blocks of a list. Thinking blocks are left out.
fn text_of(content: &Value) -> String {
    let blocks = items(content)
        .iter()
        .filter(|block| block["type"] == "text")
        .filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}

/// What a server says went wrong. Each puts it somewhere else, and some under the status 200.
pub(super) fn complaint(body: &Value) -> Option<String> {
    let body = items(body).first().unwrap_or(body);
    let places = [
        &body["error"]["message"],
        &body["error"],
        &body["choices"][0]["error"],
        &body["message"],
        &body["detail"],
    ];
    let said = places.into_iter().find(|said| !said.is_null())?;
    let words = said
        .as_str()
        .map_or_else(|| said.to_string(), str::to_owned);
    Some(words)
}

/// No tokenizer makes fewer of `text`: each word takes one, and so do eight bytes of long ones.
fn fewest_tokens(text: &str) -> usize {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    let bytes: usize = text.split_whitespace().map(str::len).sum();
    words.count().max(bytes / 8)
}
