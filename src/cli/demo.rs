//! `demo`: this very program as the bridge, and again as the recorded agent, over real pipes.

use std::process::Stdio;

use tokio::process::Command;

use super::out::{self, BOLD, DIM};
use super::outcome::{DONE, Error, Outcome, block_on};
use super::person::{self, Terminal};
use crate::client::{Client, Incoming};
use crate::message::{CallPatch, Status};
use crate::policy::Verdict;
use crate::{replay, text};

const ALONE: &[u8] = include_bytes!("../../assets/grok_alone.ndjson");
const APPROVED: &str = "transcripts/grok/grok_auto_blocked_command.ndjson";
const REJECTED: &str = "transcripts/grok/grok_auto_rejected.ndjson";
const PROMPT: &str = "Say hello, then remove the old folder.";

pub(super) fn demo() -> Outcome {
    block_on(async { show().await.map(|()| DONE).map_err(Error::failed) })
}

async fn show() -> Result<(), String> {
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    let program = std::env::current_exe().map_err(|error| error.to_string())?;
    let unpack = |name: &str, recording: &[u8]| {
        let path = scratch.path().join(name);
        std::fs::write(&path, recording)
            .map(|()| path)
            .map_err(|error| error.to_string())
    };
    out::line(out::styled(
        DIM,
        "Recordings of real Grok 1.0.41 in auto, with a scripted model. Nothing is run on this \
         machine.\n",
    ));

    out::line(out::styled(BOLD, "Without the gate"));
    converse(
        Command::new(&program)
            .arg("play")
            .arg(unpack("alone", ALONE)?),
        None,
    )
    .await?;
    out::line("  Grok's classifier held the command, and nobody was asked.\n");

    out::line(out::styled(
        BOLD,
        "With the gate: acp-gate --permission-mode auto -- grok agent stdio",
    ));
    let mut gate = Command::new(&program);
    gate.args([
        "--permission-mode",
        "auto",
        "--checker",
        "native",
        "--flavor",
        "grok",
        "--",
    ]);
    gate.arg(&program).arg("play").args([
        unpack("approved", replay::bundled(APPROVED)?)?,
        unpack("rejected", replay::bundled(REJECTED)?)?,
    ]);
    converse(
        gate.envs([
            ("XDG_CONFIG_HOME", scratch.path()),
            ("XDG_STATE_HOME", scratch.path()),
        ]),
        Terminal::open(),
    )
    .await?;
    out::line(
        "  The same command reached you, and your answer decided.\n\nNext: acp-gate setup zed --agent grok",
    );
    Ok(())
}

async fn converse(command: &mut Command, mut terminal: Option<Terminal>) -> Result<(), String> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| error.to_string())?;
    let (input, output) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .ok_or("the pipes did not open")?;
    let (client, mut inbox, link) = Client::over(input, output).await?;
    client.initialize().await?;
    let project = std::path::absolute("/project").map_err(|error| error.to_string())?;
    let session = client.new_session(&project).await?.session_id;
    out::line(format!("  you      {PROMPT}"));
    let mut current = String::new();
    let handle = async |incoming| match (incoming, &mut terminal) {
        (Incoming::Update(update), _) => narrate(&update.call().unwrap_or_default(), &mut current),
        (Incoming::Ask(ask), Some(terminal)) => match terminal.ask(&ask).await {
            Some(option) => ask.choose(option),
            None => ask.reject(None),
        },
        (Incoming::Ask(ask), None) => {
            out::line(format!(
                "{}  > 1  (there is no terminal, so the demo answers)",
                person::render(&ask)
            ));
            ask.choose(0);
        }
    };
    client.turn(&session, PROMPT, &mut inbox, handle).await?;
    link.close().await;
    child
        .wait()
        .await
        .map(drop)
        .map_err(|error| error.to_string())
}

fn narrate(call: &CallPatch, command: &mut String) {
    if let Some(line) = call.input["command"].as_str() {
        line.clone_into(command);
    }
    let words = call
        .content
        .first()
        .and_then(|item| item.text())
        .unwrap_or_default();
    let (verdict, line) = match call.status {
        Some(Status::Completed) => (Verdict::Allow, format!("ran      {command}")),
        Some(Status::Failed) if !command.is_empty() => (
            Verdict::Deny,
            format!(
                "not run  {command}: {}",
                words.split(". ").next().unwrap_or_default()
            ),
        ),
        _ => return,
    };
    command.clear();
    out::line(format!(
        "  {}",
        out::styled(out::colour(verdict), text::one_line(&line))
    ));
}
