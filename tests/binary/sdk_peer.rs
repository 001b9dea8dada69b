//! The official SDK as both editor and agent, with the gate between them.

use std::process::Stdio;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{
    Agent, ByteStreams, Client, on_receive_notification, on_receive_request,
};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::OpenOptions;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::support::{Machine, PATIENCE, Value, json};

#[tokio::test]
async fn a_turn_is_asked_about_in_default_and_refused_in_plan() {
    let machine = Machine::new();
    let (stand_in, folder) = machine.stand_in();
    let mut command = tokio::process::Command::from(machine.command(&["--"]));
    let mut gate = command
        .args(stand_in)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    // Opened both ways, a named pipe neither blocks nor ends before its other side is there.
    let pipe = |name| {
        std::fs::File::options()
            .read(true)
            .write(true)
            .open(folder.join(name))
            .unwrap()
    };
    let _held_open = [pipe("from"), pipe("to")];
    let (output, input) = (
        OpenOptions::new().open_sender(folder.join("from")).unwrap(),
        OpenOptions::new().open_receiver(folder.join("to")).unwrap(),
    );

    let agent = Agent
        .v1()
        .on_receive_request(
            async |request: InitializeRequest, responder, _| {
                responder.respond(InitializeResponse::new(request.protocol_version))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |_: NewSessionRequest, responder, _| {
                responder.respond(NewSessionResponse::new("s"))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |prompt: PromptRequest, responder, connection| {
                let call = ToolCallUpdate::new(
                    "t",
                    ToolCallUpdateFields::new()
                        .kind(ToolKind::Execute)
                        .raw_input(json!({"command": "make"})),
                );
                let options = vec![
                    PermissionOption::new("yes", "Yes", PermissionOptionKind::AllowOnce),
                    PermissionOption::new("no", "No", PermissionOptionKind::RejectOnce),
                ];
                let asked = connection.send_request(RequestPermissionRequest::new(
                    prompt.session_id,
                    call,
                    options,
                ));
                connection.spawn(async move {
                    let is_allowed = asked.block_task().await?.outcome
                        == RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                            "yes",
                        ));
                    responder.respond(PromptResponse::new(if is_allowed {
                        StopReason::EndTurn
                    } else {
                        StopReason::Refusal
                    }))
                })
            },
            on_receive_request!(),
        )
        .connect_to(ByteStreams::new(output.compat_write(), input.compat()));

    let editor = Client
        .v1()
        .on_receive_notification(
            async |_: SessionNotification, _| Ok(()),
            on_receive_notification!(),
        )
        .on_receive_request(
            async |request: RequestPermissionRequest, responder, _| {
                let once = request
                    .options
                    .into_iter()
                    .find(|option| option.kind == PermissionOptionKind::AllowOnce)
                    .unwrap();
                responder.respond(RequestPermissionResponse::new(
                    RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                        once.option_id,
                    )),
                ))
            },
            on_receive_request!(),
        )
        .connect_with(
            ByteStreams::new(
                gate.stdin.take().unwrap().compat_write(),
                gate.stdout.take().unwrap().compat(),
            ),
            async |agent| {
                agent
                    .send_request(InitializeRequest::new(ProtocolVersion::V1))
                    .block_task()
                    .await?;
                let modes = agent
                    .send_request(NewSessionRequest::new(&machine.workspace))
                    .block_task()
                    .await?
                    .modes
                    .unwrap();
                let prompt = || {
                    agent
                        .send_request(PromptRequest::new("s", vec!["go".to_owned().into()]))
                        .block_task()
                };
                let first = prompt().await?.stop_reason;
                agent
                    .send_request(SetSessionModeRequest::new("s", "plan"))
                    .block_task()
                    .await?;
                Ok((
                    modes.available_modes.len(),
                    first,
                    prompt().await?.stop_reason,
                ))
            },
        );

    tokio::select! {
        outcome = editor => assert_eq!(outcome.unwrap(), (3, StopReason::EndTurn, StopReason::Refusal)),
        ended = agent => panic!("the agent ended first: {ended:?}"),
        () = tokio::time::sleep(PATIENCE) => panic!("the turn hung"),
    }
}

/// What an agent of version 1 that is built on the SDK is handed for these params.
async fn as_the_sdk_reads(params: &Value) -> Value {
    let ((mut editor, input), (output, _answers)) =
        (tokio::io::duplex(4096), tokio::io::duplex(4096));
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    editor
        .write_all(format!("{request}\n").as_bytes())
        .await
        .unwrap();
    let (sender, mut handed) = tokio::sync::mpsc::unbounded_channel();
    let agent = Agent
        .v1()
        .on_receive_request(
            async move |request: InitializeRequest, responder, _| {
                sender.send(json!(request)).unwrap();
                responder.respond(InitializeResponse::new(ProtocolVersion::V1))
            },
            on_receive_request!(),
        )
        .connect_to(ByteStreams::new(output.compat_write(), input.compat()));
    tokio::select! {
        request = handed.recv() => request.unwrap(),
        ended = agent => panic!("the agent ended first: {ended:?}"),
        () = tokio::time::sleep(PATIENCE) => panic!("the agent got nothing"),
    }
}

#[tokio::test]
async fn version_2_is_translated_as_the_sdk_translates_it() {
    let info = json!({"name": "editor", "title": "An editor", "version": "2"});
    for capabilities in [
        json!({}),
        json!({
            "auth": {"terminal": {}, "_meta": {"gateway": true}},
            "elicitation": {"form": {}},
            "_meta": {"terminal-auth": true},
        }),
        json!({"auth": {"terminal": null}}),
        json!({"auth": 7, "elicitation": "yes", "fs": {"writeTextFile": true}, "terminal": true}),
    ] {
        let params = json!({
            "protocolVersion": 2,
            "info": info,
            "capabilities": capabilities,
            "_meta": {"mine": 1},
        });
        let sent = Machine::new().start(&[]).call("initialize", params.clone());
        assert_eq!(
            sent.to_agent("initialize")["params"],
            as_the_sdk_reads(&params).await
        );
    }
}
