//! A model's review of one action. It may cost a prompt; it never causes an approval that was not
//! meant.

mod answer;
mod http;
mod prompt;

use std::cell::Cell;
use std::time::{Duration, Instant};

use async_trait::async_trait;

pub(crate) use answer::MAX_ANSWER_BYTES;
pub(crate) use http::{Endpoint, Http, Provider};
pub(crate) use prompt::POLICY;

use crate::policy::{Evidence, Opinion};

const FAILURES_BEFORE_PAUSE: u32 = 3;
const PAUSE: Duration = Duration::from_secs(60);

#[async_trait(?Send)]
pub(crate) trait Checker {
    /// Puts `question` to the model under [`POLICY`], and returns its final text. Dropped at
    /// `deadline`.
    async fn complete(&self, question: &str, deadline: Instant) -> Result<String, String>;

    /// Ends whatever it started.
    async fn close(&self) {}
}

/// A checker with a time limit, which is left alone for a while when it keeps failing.
pub(crate) struct Review {
    checker: Box<dyn Checker>,
    timeout: Duration,
    failures: Cell<u32>,
    paused_until: Cell<Option<Instant>>,
    /// Not yet told to the person.
    news: Cell<Option<String>>,
}

impl Review {
    pub(crate) fn new(checker: Box<dyn Checker>, timeout: Duration) -> Self {
        Self {
            checker,
            timeout,
            failures: Cell::new(0),
            paused_until: Cell::new(None),
            news: Cell::new(None),
        }
    }

    pub(crate) async fn opinion(&self, evidence: &Evidence) -> Opinion {
        if self
            .paused_until
            .get()
            .is_some_and(|until| Instant::now() < until)
        {
            return Opinion::Failed("it is paused after repeated failures".into());
        }
        let opinion = self.ask(evidence).await;
        tracing::debug!(?opinion);
        let failures = if matches!(opinion, Opinion::Failed(_)) {
            self.failures.get() + 1
        } else {
            0
        };
        self.failures.set(failures);
        self.paused_until
            .set((failures >= FAILURES_BEFORE_PAUSE).then(|| Instant::now() + PAUSE));
        if failures == FAILURES_BEFORE_PAUSE {
            self.news.set(Some(format!(
                "The checker failed {failures} times in a row. It is tried again every {} s; \
                 meanwhile you are asked at once.",
                PAUSE.as_secs()
            )));
        }
        opinion
    }

    /// One verdict, whatever came of earlier ones.
    pub(crate) async fn ask(&self, evidence: &Evidence) -> Opinion {
        let question = prompt::question(evidence);
        let deadline = Instant::now() + self.timeout;
        let answer =
            tokio::time::timeout_at(deadline.into(), self.checker.complete(&question, deadline))
                .await;
        let text = answer
            .unwrap_or_else(|_| Err(format!("timed out after {} s", self.timeout.as_secs_f64())));
        text.and_then(|text| answer::parse(&text))
            .unwrap_or_else(|why| Opinion::Failed(crate::redact::text(&why).into_owned()))
    }

    pub(crate) fn take_news(&self) -> Option<String> {
        self.news.take()
    }

    pub(crate) async fn close(&self) {
        self.checker.close().await;
    }
}
