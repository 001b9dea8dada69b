//! Runs a person's command when a request starts to wait for them. Nothing waits for it, and
//! nothing that it prints is read.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::rc::Rc;
use std::sync::Once;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::platform::{self, stderr};
use crate::text;

/// From the request on. By then a notice is of no more use, so a command that still runs is killed.
const PATIENCE: Duration = Duration::from_secs(60);

/// The requests of a larger batch take turns.
const AT_ONCE: usize = 8;

pub(crate) struct Notifier {
    /// Never empty.
    command: Vec<String>,
    /// Where it starts. That is not the workspace, whose files the agent can change.
    folder: PathBuf,
    seats: Semaphore,
    complaint: Once,
}

impl Notifier {
    pub(crate) fn new(command: Vec<String>, folder: PathBuf) -> Rc<Self> {
        Rc::new(Self {
            command,
            folder,
            seats: Semaphore::new(AT_ONCE),
            complaint: Once::new(),
        })
    }

    /// Returns at once.
    pub(crate) fn tell(self: &Rc<Self>, line: String) {
        let notifier = self.clone();
        tokio::task::spawn_local(async move {
            if let Err(why) = notifier.run(&line).await {
                let program = text::code(&notifier.command[0]);
                let complain =
                    || stderr::write(&format!("acp-gate: `notify` failed: {program}: {why}\n"));
                notifier.complaint.call_once(complain);
            }
        });
    }

    async fn run(&self, line: &str) -> io::Result<()> {
        let deadline = Instant::now() + PATIENCE;
        let _seat = timeout_at(deadline, self.seats.acquire()).await?;
        let mut child = Command::new(platform::find_program(&self.command[0]))
            .args(&self.command[1..])
            .current_dir(&self.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let input = child.stdin.take();
        let ended = timeout_at(deadline, async {
            if let Some(mut input) = input {
                // It need not read.
                let _ = input.write_all(format!("{line}\n").as_bytes()).await;
            }
            child.wait().await
        });
        match ended.await {
            Ok(Ok(status)) if !status.success() => Err(io::Error::other(status.to_string())),
            Ok(ended) => ended.map(drop),
            Err(late) => child.kill().await.and(Err(late.into())),
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_command_that_does_not_end_is_killed_after_a_minute() {
        let notifier = Notifier::new(["sleep", "20"].map(String::from).into(), "/".into());
        let start = Instant::now();
        let error = notifier.run("").await.unwrap_err();
        assert_eq!(
            (error.kind(), start.elapsed().as_secs()),
            (io::ErrorKind::TimedOut, 60)
        );
    }
}
