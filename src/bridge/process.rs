//! The agent's process.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use process_wrap::tokio::ChildWrapper;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::arrival::Provisions;
use super::furnishing::furnish;
use crate::flavor::LaunchLink;
use crate::platform::{self, Tree, stderr};
use crate::{redact, text};

/// How much of the end of its standard error is quoted when it dies.
const LAST_ERROR_BYTES: usize = 2048;
const TO_BE_REAPED: Duration = Duration::from_millis(500);

/// How to start an agent.
pub(crate) struct Plan {
    pub(crate) argv: Vec<String>,
    pub(crate) env: BTreeMap<String, Option<String>>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) files: Vec<(PathBuf, String)>,
    pub(crate) links: Vec<LaunchLink>,
    /// Holds those, and is removed with the agent.
    pub(crate) folder: PathBuf,
    pub(crate) provisions: Provisions,
    /// Its standard error is kept for its obituary alone.
    pub(crate) is_quiet: bool,
}

pub(crate) struct Process {
    pub(super) child: Box<dyn ChildWrapper>,
    pub(super) input: Option<ChildStdin>,
    pub(super) output: ChildStdout,
    pub(super) errors: Option<Errors>,
    pub(super) last_errors: String,
    pub(super) status: Option<String>,
    tree: Tree,
    /// Until they have been checked.
    provisions: Provisions,
}

pub(super) struct Errors {
    pipe: ChildStderr,
    /// Zed stops reading at the first byte that is not UTF-8.
    decoder: encoding_rs::Decoder,
    is_quiet: bool,
}

impl Process {
    pub(crate) fn start(plan: &Plan) -> io::Result<Self> {
        furnish(&plan.folder, &plan.files, &plan.links)
            .map_err(|error| {
                io::Error::other(format!("its launch folder cannot be filled: {error}"))
            })
            .inspect_err(|_| _ = std::fs::remove_dir_all(&plan.folder))?;
        let mut command = Command::new(&plan.argv[0]);
        command
            .args(&plan.argv[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(cwd) = &plan.cwd {
            command.current_dir(cwd);
        }
        for (name, value) in &plan.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let (mut child, tree) = platform::spawn(command, &plan.folder)
            .inspect_err(|_| _ = std::fs::remove_dir_all(&plan.folder))?;
        tracing::debug!(program = plan.argv[0], id = child.id(), "started the agent");
        let decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        Ok(Self {
            input: child.stdin().take(),
            output: child.stdout().take().ok_or(io::ErrorKind::BrokenPipe)?,
            errors: child.stderr().take().map(|pipe| Errors {
                pipe,
                decoder,
                is_quiet: plan.is_quiet,
            }),
            last_errors: String::new(),
            status: None,
            child,
            tree,
            provisions: plan.provisions.clone(),
        })
    }

    /// Passes on one read of its standard error. Safe to cancel.
    pub(super) async fn pass_errors(errors: &mut Option<Errors>, last: &mut String) {
        let Some(Errors {
            pipe,
            decoder,
            is_quiet,
        }) = errors
        else {
            return;
        };
        let mut bytes = [0; 2048];
        let length = pipe.read(&mut bytes).await.unwrap_or(0);
        let mut text =
            String::with_capacity(decoder.max_utf8_buffer_length(length).unwrap_or_default());
        let _ = decoder.decode_to_string(&bytes[..length], &mut text, length == 0);
        if !*is_quiet && !text.is_empty() {
            stderr::write(&text);
        }
        last.push_str(&text);
        last.drain(..last.floor_char_boundary(last.len().saturating_sub(LAST_ERROR_BYTES)));
        errors.take_if(|_| length == 0);
    }

    pub(super) fn obituary(&self) -> String {
        let how = self
            .status
            .as_ref()
            .map_or("closed its pipes".into(), |status| {
                format!("ended with {status}")
            });
        match self.last_errors.trim() {
            "" => format!("the agent {how}"),
            words => format!(
                "the agent {how}. Its last words:\n{}",
                text::printable(&redact::text(words))
            ),
        }
    }

    /// The first time, whether its recipe has reached it. By now it must have written something.
    pub(super) fn check_arrival(&mut self) -> Result<(), String> {
        let provisions = std::mem::take(&mut self.provisions);
        if provisions.is_empty() {
            return Ok(());
        }
        provisions.check_processes(&self.tree.writers_to(&self.output))
    }

    /// Notes who its children are while it is still there to be their parent.
    pub(super) fn survey(&mut self) {
        self.tree.survey();
    }

    /// Lets it see the end of its input, once the bridge has dropped its own end too.
    pub(super) fn release_input(&mut self) {
        self.tree.release_input();
    }

    pub(super) fn terminate(&mut self) {
        self.tree.terminate();
    }

    pub(super) async fn kill(&mut self) {
        self.tree.kill();
        let _ = self.child.start_kill();
        let _ = tokio::time::timeout(TO_BE_REAPED, exit(&mut self.child)).await;
    }
}

pub(super) async fn exit(child: &mut Box<dyn ChildWrapper>) -> String {
    // The wrapper would wait for the whole group.
    child
        .inner_mut()
        .wait()
        .await
        .map_or_else(|error| error.to_string(), |status| status.to_string())
}
