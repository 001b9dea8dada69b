//! An ACP agent as the checker, so that auto needs no API key.
//!
//! It runs behind a gate of its own that denies every tool, in an empty folder, with a fresh
//! session for each verdict.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use agent_client_protocol::v1::schema::{CloseSessionRequest, SessionId, StopReason};
use async_trait::async_trait;
use tempfile::TempDir;
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::bridge::Chatter;
use crate::checker::{Checker, MAX_ANSWER_BYTES, POLICY};
use crate::client::{self, Client, Inbox, Incoming, Link};
use crate::config::Agent;
use crate::core::Settings;
use crate::launch::{Assembly, Failure};
use crate::platform::Places;
use crate::transcript::Recalled;

/// An agent that cannot close sessions is replaced after this many, so that it does not grow for
/// ever.
const SESSIONS_PER_PROCESS: usize = 50;

pub(crate) struct AgentChecker {
    /// Sessions that were opened ahead of need, or why none could be.
    ready: Mutex<mpsc::Receiver<Result<ReviewSession, String>>>,
    supplier: RefCell<JoinSet<()>>,
    running: Rc<RefCell<Vec<Rc<Running>>>>,
}

/// One process of the agent.
struct Running {
    client: Client,
    link: Cell<Option<Link>>,
    closes_sessions: Cell<bool>,
    is_alive: Cell<bool>,
    /// What has been said in each session that is under review.
    answers: RefCell<HashMap<String, Collected>>,
    folder: TempDir,
}

#[derive(Default)]
struct Collected {
    text: String,
    used_tool: bool,
}

/// A session for one verdict. Dropping it ends the session.
struct ReviewSession {
    agent: Rc<Running>,
    session: SessionId,
    is_thinking: bool,
}

impl AgentChecker {
    pub(crate) fn start(agent: Agent, settings: Settings, places: Places) -> Self {
        let (supply, ready) = mpsc::channel(1);
        let running = Rc::<RefCell<Vec<Rc<Running>>>>::default();
        let mut supplier = JoinSet::new();
        let all = running.clone();
        supplier.spawn_local(async move {
            let mut opened = 0;
            // Waiting for room first keeps just one session ahead.
            while let Ok(slot) = supply.reserve().await {
                let is_spent = |agent: &Running| {
                    !agent.is_alive.get()
                        || (!agent.closes_sessions.get() && opened >= SESSIONS_PER_PROCESS)
                };
                let current = all
                    .borrow()
                    .last()
                    .filter(|agent| !is_spent(agent))
                    .cloned();
                opened = if current.is_some() { opened + 1 } else { 1 };
                let review = async {
                    let agent = match current {
                        Some(agent) => agent,
                        None => Running::start(&agent, &settings, &places, &all).await?,
                    };
                    let session = agent.client.new_session(agent.folder.path()).await?;
                    Ok(ReviewSession {
                        session: session.session_id,
                        agent,
                        is_thinking: false,
                    })
                };
                // An agent that fails in this is replaced.
                slot.send(client::in_time(review).await.inspect_err(|_| {
                    for agent in all.borrow().iter() {
                        agent.is_alive.set(false);
                    }
                }));
            }
        });
        Self {
            ready: Mutex::new(ready),
            supplier: RefCell::new(supplier),
            running,
        }
    }
}

impl Running {
    async fn start(
        agent: &Agent,
        settings: &Settings,
        places: &Places,
        all: &RefCell<Vec<Rc<Self>>>,
    ) -> Result<Rc<Self>, String> {
        loop {
            let idle = all
                .borrow()
                .iter()
                .find(|old| old.answers.borrow().is_empty() && Rc::strong_count(old) <= 2)
                .cloned();
            let Some(old) = idle else { break };
            old.close().await;
            all.borrow_mut().retain(|other| !Rc::ptr_eq(other, &old));
        }
        let folder = tempfile::Builder::new()
            .prefix("acp-gate-checker-")
            .tempdir()
            .map_err(|error| error.to_string())?;
        let assembly = Assembly {
            agent,
            settings: settings.clone(),
            places,
            world: Rc::new(Recalled::default()),
            review: None,
            observer: Box::new(|_| Ok(())),
            record: None,
            chatter: Chatter::new(false),
            checker_port: None,
            cwd: Some(folder.path().to_owned()),
        };
        let started = assembly
            .start()
            .map_err(|(Failure::Setting(why) | Failure::Agent(why))| why)?;
        let (client, inbox, link) = Client::through(started).await?;
        let link = Cell::new(Some(link));
        let closes_sessions = Cell::new(false);
        let is_alive = Cell::new(false);
        let running = Rc::new(Self {
            client,
            link,
            closes_sessions,
            is_alive,
            answers: RefCell::default(),
            folder,
        });
        all.borrow_mut().push(running.clone());
        tokio::task::spawn_local(running.clone().listen(inbox));
        let capabilities = running.client.initialize().await?.agent_capabilities;
        running
            .closes_sessions
            .set(capabilities.session_capabilities.close.is_some());
        running.is_alive.set(true);
        Ok(running)
    }

    async fn listen(self: Rc<Self>, mut inbox: Inbox) {
        while let Some(incoming) = inbox.recv().await {
            let update = match incoming {
                Incoming::Update(update) => update,
                Incoming::Ask(ask) => {
                    ask.reject(Some("A checker may use no tools."));
                    continue;
                }
            };
            if let Some(answer) = self.answers.borrow_mut().get_mut(update.session()) {
                answer.used_tool |= update.call().is_some();
                if let Some((text, false)) = update.text()
                    && answer.text.len() <= MAX_ANSWER_BYTES
                {
                    answer.text += text;
                }
            }
        }
        self.is_alive.set(false);
    }

    async fn close(&self) {
        if let Some(link) = self.link.take() {
            link.close().await;
        }
    }
}

impl Drop for ReviewSession {
    fn drop(&mut self) {
        self.agent
            .answers
            .borrow_mut()
            .remove(&self.session.to_string());
        if self.is_thinking {
            self.agent.client.cancel(&self.session);
        }
        if self.agent.closes_sessions.get() {
            self.agent
                .client
                .connection
                .send_request(CloseSessionRequest::new(self.session.clone()))
                .detach();
        }
    }
}

#[async_trait(?Send)]
impl Checker for AgentChecker {
    async fn complete(&self, question: &str, _deadline: Instant) -> Result<String, String> {
        let mut review = self
            .ready
            .lock()
            .await
            .recv()
            .await
            .ok_or("it has been shut down")??;
        let agent = review.agent.clone();
        let session = review.session.to_string();
        agent
            .answers
            .borrow_mut()
            .insert(session.clone(), Collected::default());
        review.is_thinking = true;
        // Claude reads the file that any `@path` in a prompt names.
        let stop = agent
            .client
            .prompt(
                &review.session,
                &format!("{POLICY}\n{}", question.replace('@', "\\u0040")),
            )
            .await?;
        review.is_thinking = false;
        // The last chunks may still be in the inbox.
        tokio::task::yield_now().await;
        match (
            stop,
            agent
                .answers
                .borrow_mut()
                .remove(&session)
                .unwrap_or_default(),
        ) {
            (
                _,
                Collected {
                    used_tool: true, ..
                },
            ) => Err("it tried to use a tool".into()),
            (StopReason::EndTurn, answer) => Ok(answer.text),
            (other, _) => Err(format!("its turn ended with {}", serde_json::json!(other))),
        }
    }

    async fn close(&self) {
        self.supplier.take().shutdown().await;
        let mut closing = JoinSet::new();
        for agent in self.running.take() {
            closing.spawn_local(async move { agent.close().await });
        }
        closing.join_all().await;
    }
}
