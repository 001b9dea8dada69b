//! The SDK as an editor, for the commands that have none.

use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, Implementation, InitializeRequest, InitializeResponse, NewSessionRequest,
    NewSessionResponse, PermissionOption, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, SetSessionConfigOptionRequest, StopReason,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, ByteStreams, Error, UntypedMessage};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::acp::Method;
use crate::acp::question::{self, About};
use crate::acp::update::Heard;
use crate::bridge::{self, Ending};
use crate::launch::Started;
use crate::platform::Pipes;

const PIPE_BYTES: usize = 64 << 10;

/// For an agent to start and open a session.
const TO_OPEN: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) connection: ConnectionTo<Agent>,
}

/// What the other side sends, in its order.
pub(crate) type Inbox = mpsc::UnboundedReceiver<Incoming>;

pub(crate) enum Incoming {
    Update(Heard),
    Ask(Box<Ask>),
}

pub(crate) struct Ask {
    pub(crate) request: RequestPermissionRequest,
    responder: Responder<Value>,
}

/// Keeps a connection open, and the bridge behind it if there is one.
pub(crate) struct Link {
    hang_up: oneshot::Sender<()>,
    bridge: Option<JoinHandle<Ending>>,
}

impl Ask {
    /// What the gate says about the request.
    pub(crate) fn about(&self) -> Option<About> {
        About::in_meta(self.request.meta.as_ref()?)
    }

    pub(crate) fn choose(self, option: usize) {
        let _ = self
            .responder
            .respond(outcome(self.request.options.get(option)));
    }

    /// `why` is for the model, where it was no person who said no.
    pub(crate) fn reject(self, why: Option<&str>) {
        let mut options = self.request.options.iter();
        let outcome =
            outcome(options.find(|option| option.kind == PermissionOptionKind::RejectOnce));
        let _ = self.responder.respond(question::with_words(outcome, why));
    }
}

/// With no option, the request is cancelled.
fn outcome(option: Option<&PermissionOption>) -> Value {
    json!(RequestPermissionResponse::new(match option {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
            option.option_id.clone()
        )),
        None => RequestPermissionOutcome::Cancelled,
    }))
}

/// Gives up on an agent that does not come to the end of `opening`.
pub(crate) async fn in_time<T>(
    opening: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    let late = |_| {
        format!(
            "the agent did not open a session in {} s",
            TO_OPEN.as_secs()
        )
    };
    tokio::time::timeout(TO_OPEN, opening).await.map_err(late)?
}

impl Link {
    pub(crate) async fn close(self) -> Option<Ending> {
        drop(self.hang_up);
        self.bridge?.await.ok()
    }
}

impl Client {
    /// Runs the bridge in this process, with the client as its editor.
    pub(crate) async fn through(started: Started) -> Result<(Self, Inbox, Link), String> {
        let (to_gate, from_client) = tokio::io::duplex(PIPE_BYTES);
        let (to_client, from_gate) = tokio::io::duplex(PIPE_BYTES);
        let editor = Pipes {
            input: Box::new(from_client),
            output: Box::new(to_client),
            has_hung_up: || false,
        };
        let bridge = tokio::task::spawn_local(bridge::run(
            started.pump,
            editor,
            started.process,
            std::future::pending(),
        ));
        let (client, inbox, link) = Self::over(to_gate, from_gate).await?;
        Ok((
            client,
            inbox,
            Link {
                bridge: Some(bridge),
                ..link
            },
        ))
    }

    pub(crate) async fn over(
        output: impl AsyncWrite + Send + 'static,
        input: impl AsyncRead + Send + 'static,
    ) -> Result<(Self, Inbox, Link), String> {
        let (updates, inbox) = mpsc::unbounded_channel();
        let (connected, connection) = oneshot::channel();
        let (hang_up, hung_up) = oneshot::channel();
        let asks = updates.clone();
        let driver = agent_client_protocol::Client
            .v1()
            .on_receive_notification(
                async move |message: UntypedMessage, _| {
                    if Method::named(&message.method) == Method::Update {
                        let _ = updates.send(Incoming::Update(Heard(message.params)));
                    }
                    Ok(())
                },
                agent_client_protocol::on_receive_notification!(),
            )
            .on_receive_request(
                async move |message: UntypedMessage, responder: Responder<Value>, _| {
                    match serde_json::from_value(message.params) {
                        Ok(request)
                            if Method::named(&message.method) == Method::RequestPermission =>
                        {
                            let _ = asks.send(Incoming::Ask(Box::new(Ask { request, responder })));
                            Ok(())
                        }
                        _ => responder.respond_with_error(Error::method_not_found()),
                    }
                },
                agent_client_protocol::on_receive_request!(),
            )
            .connect_with(
                ByteStreams::new(output.compat_write(), input.compat()),
                async |connection| {
                    let _ = connected.send(connection);
                    let _ = hung_up.await;
                    Ok(())
                },
            );
        tokio::task::spawn_local(driver);
        let connection = connection
            .await
            .map_err(|_| "the connection closed at once")?;
        Ok((
            Self { connection },
            inbox,
            Link {
                hang_up,
                bridge: None,
            },
        ))
    }

    pub(crate) async fn initialize(&self) -> Result<InitializeResponse, String> {
        let request = InitializeRequest::new(ProtocolVersion::V1)
            .client_info(Implementation::new("acp-gate", env!("CARGO_PKG_VERSION")));
        self.connection
            .send_request(request)
            .block_task()
            .await
            .map_err(explain)
    }

    pub(crate) async fn new_session(&self, cwd: &Path) -> Result<NewSessionResponse, String> {
        self.connection
            .send_request(NewSessionRequest::new(cwd))
            .block_task()
            .await
            .map_err(explain)
    }

    pub(crate) async fn set_option(
        &self,
        session: &SessionId,
        option: &str,
        value: &str,
    ) -> Result<(), String> {
        let request = SetSessionConfigOptionRequest::new(session.clone(), option.to_owned(), value);
        self.connection
            .send_request(request)
            .block_task()
            .await
            .map(drop)
            .map_err(explain)
    }

    pub(crate) async fn prompt(
        &self,
        session: &SessionId,
        text: &str,
    ) -> Result<StopReason, String> {
        let request = PromptRequest::new(session.clone(), vec![text.to_owned().into()]);
        Ok(self
            .connection
            .send_request(request)
            .block_task()
            .await
            .map_err(explain)?
            .stop_reason)
    }

    /// One prompt, with everything that arrives during it handed to `handle`.
    pub(crate) async fn turn(
        &self,
        session: &SessionId,
        text: &str,
        inbox: &mut Inbox,
        mut handle: impl AsyncFnMut(Incoming),
    ) -> Result<StopReason, String> {
        let mut turn = pin!(self.prompt(session, text));
        loop {
            tokio::select! {
                biased;
                Some(incoming) = inbox.recv() => handle(incoming).await,
                ended = &mut turn => return ended,
            }
        }
    }

    pub(crate) fn cancel(&self, session: &SessionId) {
        let _ = self
            .connection
            .send_notification(CancelNotification::new(session.clone()));
    }
}

fn explain(error: Error) -> String {
    let details = error
        .data
        .as_ref()
        .and_then(|data| data["details"].as_str().or(data.as_str()));
    let message = details
        .filter(|details| *details != error.message)
        .map_or(error.message.clone(), |details| {
            format!("{}: {details}", error.message)
        });
    message.trim_start_matches("acp-gate: ").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_silent_agent_is_given_up_after_a_minute() {
        let (ours, _silent) = tokio::io::duplex(PIPE_BYTES);
        let (input, output) = tokio::io::split(ours);
        let start = tokio::time::Instant::now();
        let attempt = async {
            let (client, _inbox, _link) = Client::over(output, input).await?;
            in_time(client.initialize()).await
        };
        let why = tokio::task::LocalSet::new()
            .run_until(attempt)
            .await
            .unwrap_err();
        assert_eq!(
            (why.as_str(), start.elapsed().as_secs()),
            ("the agent did not open a session in 60 s", 60)
        );
    }
}
