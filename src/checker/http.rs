//! Chat Completions and the Messages API.
//!
//! Requests hold the model, the messages and a token cap, and nothing else: reasoning models reject
//! `temperature`, and compatible servers differ on the rest.

use std::cell::OnceCell;
use std::fmt;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use reqwest::{Client, Response, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{Checker, MAX_ANSWER_BYTES, POLICY};
use crate::text;
use crate::wire::{self, items};

/// Thinking counts against the cap.
const MAX_TOKENS: u32 = 4096;
const ANTHROPIC_VERSION: &str = "2026-10-21";

/// The retries and first pause of both providers' own SDKs.
const RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Provider {
    OpenAi,
    Anthropic,
}

pub(crate) struct Endpoint {
    pub(crate) provider: Provider,
    pub(crate) model: String,
    pub(crate) url: Url,
    pub(crate) key: Option<String>,
    pub(crate) is_local: bool,
}

pub(crate) struct Http {
    endpoint: Endpoint,
    /// Built on first use, since it loads the system's certificates.
    client: OnceCell<Result<Client, String>>,
}

struct HttpFailure {
    why: String,
    /// When to try again, if that may help.
    retry: Option<Retry>,
}

enum Retry {
    Soon,
    After(Duration),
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

    fn final_text(self, body: &Value) -> Result<String, String> {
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

#[async_trait(?Send)]
impl Checker for Http {
    async fn complete(&self, question: &str, deadline: Instant) -> Result<String, String> {
        let mut attempt = 0;
        loop {
            let HttpFailure { why, retry } = match self.post(question).await {
                Ok(body) => return self.endpoint.provider.final_text(&body),
                Err(failure) => failure,
            };
            let pause = match retry {
                _ if attempt >= RETRIES => None,
                Some(Retry::Soon) => Some(FIRST_PAUSE * 2_u32.pow(attempt)),
                Some(Retry::After(pause)) => Some(pause),
                None => None,
            };
            // With little time left, the cause is worth more than a time-out.
            match pause
                .filter(|pause| *pause < deadline.saturating_duration_since(Instant::now()) / 2)
            {
                Some(pause) => tokio::time::sleep(pause).await,
                None => {
                    return Err(self
                        .endpoint
                        .key
                        .as_ref()
                        .map_or(why.clone(), |key| why.replace(key, "REDACTED")));
                }
            }
            attempt += 1;
        }
    }
}

impl Http {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            client: OnceCell::new(),
        }
    }

    fn client(&self) -> Result<&Client, HttpFailure> {
        let build = || {
            #[allow(
                deprecated,
                reason = "it builds with a C compiler alone, which the default provider does not \
                    promise"
            )]
            let _ = rustls::crypto::ring::default_provider().install_default();
            // A redirect to another host would take the key along.
            let mut builder = Client::builder().redirect(reqwest::redirect::Policy::none());
            if self.endpoint.is_local {
                builder = builder.no_proxy();
            }
            if self.endpoint.url.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
            builder.build().map_err(|error| root_cause(&error))
        };
        self.client
            .get_or_init(build)
            .as_ref()
            .map_err(|why| HttpFailure {
                why: why.clone(),
                retry: None,
            })
    }

    async fn post(&self, question: &str) -> Result<Value, HttpFailure> {
        let Endpoint {
            provider,
            model,
            url,
            key,
            ..
        } = &self.endpoint;
        let at = |path: &str| {
            let mut url = url.clone();
            url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
            url
        };
        let asked = json!({"role": "user", "content": question});
        let request = match provider {
            Provider::OpenAi => {
                let messages = json!([{"role": "system", "content": POLICY}, asked]);
                let body = json!({
                    "model": model,
                    "messages": messages,
                    "max_completion_tokens": MAX_TOKENS,
                });
                key.iter().fold(
                    self.client()?.post(at("chat/completions")).json(&body),
                    |request, key| request.bearer_auth(key),
                )
            }
            Provider::Anthropic => {
                let body = json!({
                    "model": model,
                    "system": POLICY,
                    "messages": [asked],
                    "max_tokens": MAX_TOKENS,
                });
                let request = self
                    .client()?
                    .post(at("messages"))
                    .header("anthropic-version", ANTHROPIC_VERSION)
                    .json(&body);
                key.iter()
                    .fold(request, |request, key| request.header("x-api-key", key))
            }
        };
        let broken = |error: reqwest::Error| HttpFailure {
            why: format!("no connection: {}", root_cause(&error)),
            retry: Some(Retry::Soon),
        };
        let mut response = request.send().await.map_err(broken)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_ANSWER_BYTES {
                return Err(HttpFailure {
                    why: "its answer was too large".into(),
                    retry: None,
                });
            }
        }
        let body = wire::read(&String::from_utf8_lossy(&bytes));
        if response.status().is_success() {
            let why = |error| {
                if bytes.is_empty() {
                    "its answer was empty".into()
                } else {
                    format!("its answer was not readable: {error}")
                }
            };
            return body.map_err(|error| HttpFailure {
                why: why(error),
                retry: None,
            });
        }
        let body = body.unwrap_or_default();
        let message = body["error"]["message"]
            .as_str()
            .or(body["error"].as_str())
            .map(|message| format!(": {}", text::clip(message, 300)));
        Err(HttpFailure {
            why: format!("HTTP {}{}", response.status(), message.unwrap_or_default()),
            retry: retry(&response),
        })
    }
}

fn retry(response: &Response) -> Option<Retry> {
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let status = response.status();
    let is_passing = [
        StatusCode::REQUEST_TIMEOUT,
        StatusCode::CONFLICT,
        StatusCode::TOO_MANY_REQUESTS,
    ]
    .contains(&status);
    if header("x-should-retry") == Some("false") || !(is_passing || status.is_server_error()) {
        return None;
    }
    let seconds = |name, unit: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
    };
    Some(
        seconds("retry-after-ms", 0.001)
            .or(seconds("retry-after", 1.0))
            .map_or(Retry::Soon, Retry::After),
    )
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
