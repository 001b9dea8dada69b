//! A checker behind HTTP: the connection, and what is tried again.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::provider::{Provider, complaint};
use super::{Checker, MAX_ANSWER_BYTES};
use crate::{redact, text, wire};

const CAUSE_CHARS: usize = 400;

const ANTHROPIC_VERSION: &str = "2026-10-21";

/// The retries and first pause of both providers' own SDKs.
const RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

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
    /// How many of the names for the token cap the server has refused.
    refused_caps: Cell<usize>,
}

struct HttpFailure {
    why: String,
    /// When to try again, if that may help.
    retry: Option<Retry>,
}

enum Retry {
    Soon,
    After(Duration),
    /// At once, without the field that was refused.
    Amended,
}

#[async_trait(?Send)]
impl Checker for Http {
    async fn complete(&self, question: &str, deadline: Instant) -> Result<String, String> {
        let mut attempt = 0;
        loop {
            let HttpFailure { why, retry } = match self.post(question).await {
                Ok(body) => return self.endpoint.provider.final_text(&body, question),
                Err(failure) => failure,
            };
            let pause = match retry {
                Some(Retry::Amended) => continue,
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
                    let key = self.endpoint.key.as_ref();
                    let why = key.map_or(why.clone(), |key| why.replace(key, redact::MARK));
                    return Err(text::clip(&why, CAUSE_CHARS).into_owned());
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
            refused_caps: Cell::new(0),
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
        let refused_caps = self.refused_caps.get();
        let cap_field = provider.cap_fields(url).get(refused_caps).copied();
        let url = provider.url_of_requests(url);
        let mut request = self
            .client()?
            .post(url.clone())
            .json(&provider.request(model, question, cap_field));
        if *provider == Provider::Anthropic {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        let request = match (provider, key) {
            (Provider::OpenAi, Some(key)) => request.bearer_auth(key),
            (Provider::Anthropic, Some(key)) => request.header("x-api-key", key),
            (_, None) => request,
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
        let status = response.status();
        let text = String::from_utf8_lossy(&bytes);
        let body = match wire::read(&text) {
            Ok(body) if status.is_success() && !is_error(&body) => return Ok(body),
            Err(error) if status.is_success() => {
                let why = match &*text {
                    "" => "its answer was empty".into(),
                    _ => format!("its answer was not readable: {error}"),
                };
                return Err(HttpFailure { why, retry: None });
            }
            body => body.unwrap_or_default(),
        };
        let mut retry = retry(&response);
        if *provider == Provider::OpenAi
            && [StatusCode::BAD_REQUEST, StatusCode::UNPROCESSABLE_ENTITY].contains(&status)
            && cap_field.is_some_and(|field| text.contains(field))
        {
            self.refused_caps
                .set(self.refused_caps.get().max(refused_caps + 1));
            retry = Some(Retry::Amended);
        }
        let place = match status {
            StatusCode::NOT_FOUND => format!(" at {}", url.path()),
            _ => String::new(),
        };
        let cause = complaint(&body).map(|words| format!(": {words}"));
        Err(HttpFailure {
            why: format!("HTTP {status}{place}{}", cause.unwrap_or_default()),
            retry,
        })
    }
}

fn is_error(body: &Value) -> bool {
    let errors = [
        &body["error"],
        &body[0]["error"],
        &body["choices"][0]["error"],
    ];
    errors.iter().any(|error| !error.is_null())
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
    let is_advised = header("x-should-retry").and_then(|advice| advice.parse().ok());
    if !is_advised.unwrap_or(is_passing || status.is_server_error()) {
        return None;
    }
    let seconds = |name, unit: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
    };
    let until_date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    };
    Some(
        seconds("retry-after-ms", 0.001)
            .or(seconds("retry-after", 1.0))
            .or_else(until_date)
            .map_or(Retry::Soon, Retry::After),
    )
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
