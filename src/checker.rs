//! A model's review of one action. It may cost a prompt; it never causes an approval that was not
//! meant.

mod answer;
mod http;
mod prompt;
mod provider;

#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep};

pub(crate) use answer::MAX_ANSWER_BYTES;
pub(crate) use http::{Endpoint, Http};
pub(crate) use prompt::POLICY;
pub(crate) use provider::Provider;

use crate::policy::{Evidence, Opinion};

const FAILURES_BEFORE_PAUSE: u32 = 3;
const PAUSE: Duration = Duration::from_secs(60);

/// More questions than this wait in line, and their time does not run meanwhile.
const AT_ONCE: usize = 4;

/// A server may queue them too, so each answer to another starts a question's time anew, this often.
const MAX_RENEWALS: usize = 2 * AT_ONCE;

#[async_trait(?Send)]
pub(crate) trait Checker {
    /// Puts `question` to the model under [`POLICY`], and returns its final text. It may be
    /// dropped from `deadline` on.
    async fn complete(&self, question: &str, deadline: Instant) -> Result<String, String>;

    /// Ends whatever it started.
    async fn close(&self) {}
}

/// A checker with a time limit, which is left alone for a while when it keeps failing.
pub(crate) struct Review {
    checker: Box<dyn Checker>,
    timeout: Duration,
    seats: Semaphore,
    answered: Notify,
    /// In a row. Questions that were open at the same time fail as one.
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
            seats: Semaphore::new(AT_ONCE),
            answered: Notify::new(),
            failures: Cell::new(0),
            paused_until: Cell::new(None),
            news: Cell::new(None),
        }
    }

    pub(crate) async fn opinion(&self, evidence: &Evidence) -> Opinion {
        let _seat = self.seats.acquire().await;
        let failures_before = self.failures.get();
        if self
            .paused_until
            .get()
            .is_some_and(|until| Instant::now() < until)
        {
            return Opinion::Failed("it is paused after repeated failures".into());
        }
        let opinion = self.ask(evidence).await;
        tracing::debug!(?opinion);
        let failures = match opinion {
            Opinion::Failed(_) if self.failures.get() != failures_before => return opinion,
            Opinion::Failed(_) => failures_before + 1,
            _ => 0,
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
        let text = self.complete_in_time(&prompt::question(evidence)).await;
        text.and_then(|text| answer::parse(&text))
            .unwrap_or_else(|why| Opinion::Failed(crate::redact::text(&why).into_owned()))
    }

    async fn complete_in_time(&self, question: &str) -> Result<String, String> {
        let mut completion = pin!(
            self.checker
                .complete(question, Instant::now() + self.timeout)
        );
        for renewals in 0.. {
            tokio::select! {
                biased;
                text = &mut completion => return text.inspect(|_| self.answered.notify_waiters()),
                () = self.answered.notified(), if renewals < MAX_RENEWALS => {}
                () = sleep(self.timeout) => break,
            }
        }
        Err(format!("timed out after {} s", self.timeout.as_secs_f64()))
    }

    pub(crate) fn take_news(&self) -> Option<String> {
        self.news.take()
    }

    pub(crate) async fn close(&self) {
        self.checker.close().await;
    }
}
