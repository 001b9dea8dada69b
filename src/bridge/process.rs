//! The agent's process.

use std::io;
use std::path::PathBuf;

use tokio::io::{AsyncRead, AsyncWrite};

use super::arrival::Provisions;
use super::errors::{Chatter, Errors};
use super::furnishing::furnish;
use crate::flavor::LaunchLink;
use crate::platform::{Executable, Streams, Tree};

/// How to start an agent.
pub(crate) struct Plan {
    pub(crate) executable: Executable,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) files: Vec<(PathBuf, String)>,
    pub(crate) links: Vec<LaunchLink>,
    /// Holds those, and is removed with the agent.
    pub(crate) folder: PathBuf,
    pub(crate) provisions: Provisions,
    pub(crate) chatter: Chatter,
}

pub(crate) struct Process<L = Launched> {
    pub(super) input: Option<Box<dyn AsyncWrite + Unpin>>,
    pub(super) output: Box<dyn AsyncRead + Unpin>,
    pub(super) errors: Errors,
    /// How it has ended.
    pub(super) status: Option<String>,
    pub(super) life: L,
}

/// What the bridge does with an agent, apart from its streams.
pub(crate) trait Life {
    /// Says how it has ended. Safe to cancel.
    async fn exit(&mut self) -> String;

    /// The first time, whether its recipe has reached it. By now it must have written something.
    fn check_arrival(&mut self) -> Result<(), String>;

    fn set_logging_in(&mut self, is_logging_in: bool);

    /// Lets it see the end of its input, once the bridge has dropped its own end too.
    fn release_input(&mut self);

    fn terminate(&mut self);

    fn kill(&mut self);
}

pub(crate) struct Launched {
    tree: Tree,
    /// Until they have been checked.
    provisions: Provisions,
}

impl Process {
    pub(crate) fn start(plan: &Plan) -> io::Result<Self> {
        let (
            tree,
            Streams {
                input,
                output,
                errors,
            },
        ) = furnish(&plan.folder, &plan.files, &plan.links)
            .map_err(|error| {
                io::Error::other(format!("its launch folder cannot be filled: {error}"))
            })
            .and_then(|()| Tree::start(&plan.executable, plan.cwd.as_deref(), &plan.folder))
            .inspect_err(|_| _ = std::fs::remove_dir_all(&plan.folder))?;
        tracing::debug!(program = plan.executable.argv[0], "started the agent");
        let provisions = plan.provisions.clone();
        Ok(Self {
            input: Some(Box::new(input)),
            output: Box::new(output),
            errors: Errors::new(errors, plan.chatter.clone()),
            status: None,
            life: Launched { tree, provisions },
        })
    }
}

impl<L> Process<L> {
    pub(super) fn obituary(&self) -> String {
        let how = self
            .status
            .as_ref()
            .map_or("closed its pipes".into(), |status| {
                format!("ended with {status}")
            });
        match self.errors.chatter.last_words() {
            None => format!("the agent {how}"),
            Some(words) => format!("the agent {how}. Its last words:\n{words}"),
        }
    }
}

impl Life for Launched {
    async fn exit(&mut self) -> String {
        let ended = self.tree.exit().await;
        ended.map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    fn check_arrival(&mut self) -> Result<(), String> {
        let provisions = std::mem::take(&mut self.provisions);
        if provisions.is_empty() {
            return Ok(());
        }
        provisions.check_processes(&self.tree.writers())
    }

    fn set_logging_in(&mut self, is_logging_in: bool) {
        self.tree.set_logging_in(is_logging_in);
    }

    fn release_input(&mut self) {
        self.tree.release_input();
    }

    fn terminate(&mut self) {
        self.tree.terminate();
    }

    fn kill(&mut self) {
        self.tree.kill();
    }
}
