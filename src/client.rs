//! The SDK as an editor, for the commands that have none.

use std::path::Path;
use std::pin::pin;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, Implementation, InitializeRequest, InitializeResponse, NewSessionRequest,
    NewSessionResponse, PermissionOptionKind, PromptRequest, RequestPermissionOutcome,
    RequestPermissionRequest, SelectedPermissionOutcome, SessionId, StopReason,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, ByteStreams, Error, UntypedMessage};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::bridge::{self, Ending};
use crate::gate::META;
use crate::launch::Started;
use crate::platform::Pipes;

const PIPE_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) connection: ConnectionTo<Agent>,
}

/// What the other side sends, in its order.
pub(crate) type Inbox = mpsc::UnboundedReceiver<Incoming>;

pub(crate) enum Incoming {
    /// The params of a `session/update`, untyped so that no unknown kind is an error.
    Update(Value),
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
    /// What the gate says about the request: its row, reason and action, and what would have let it pass.
    pub(crate) fn about(&self) -> &Value {
        self.request
            .meta
            .as_ref()
            .and_then(|meta| meta.get(META))
            .unwrap_or(&Value::Null)
    }

    pub(crate) fn choose(self, option: usize) {
        let id = self
            .request
            .options
            .get(option)
            .map(|option| option.option_id.clone());
        let outcome = id.map_or(RequestPermissionOutcome::Cancelled, |id| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id))
        });
        let _ = self.responder.respond(json!({"outcome": outcome}));
    }

    /// `why` is for the model, where it was no person who said no.
    pub(crate) fn reject(self, why: Option<&str>) {
        let outcome = match self
            .request
            .options
            .iter()
            .find(|option| option.kind == PermissionOptionKind::RejectOnce)
        {
            Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            )),
            None => RequestPermissionOutcome::Cancelled,
        };
        let _ = self
            .responder
            .respond(json!({"outcome": outcome, "_meta": {META: {"reason": why}}}));
    }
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
        let ((to_gate, from_client), (to_client, from_gate)) =
            (tokio::io::duplex(PIPE_BYTES), tokio::io::duplex(PIPE_BYTES));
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
        let ((updates, inbox), (connected, connection), (hang_up, hung_up)) = (
            mpsc::unbounded_channel(),
            oneshot::channel(),
            oneshot::channel(),
        );
        let asks = updates.clone();
        let driver = agent_client_protocol::Client
            .v1()
            .on_receive_notification(
                async move |message: UntypedMessage, _| {
                    if message.method == "session/update" {
                        let _ = updates.send(Incoming::Update(message.params));
                    }
                    Ok(())
                },
                agent_client_protocol::on_receive_notification!(),
            )
            .on_receive_request(
                async move |message: UntypedMessage, responder: Responder<Value>, _| {
                    match serde_json::from_value(message.params) {
                        Ok(request) if message.method == "session/request_permission" => {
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

/// The text of a message chunk, and whether it is a notice of the gate's.
pub(crate) fn message_text(params: &Value) -> Option<(&str, bool)> {
    let update = Some(&params["update"])
        .filter(|update| update["sessionUpdate"] == "agent_message_chunk")?;
    Some((
        update["content"]["text"].as_str()?,
        update["_meta"][META]["notice"] == true,
    ))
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
