//! How a command runs and ends: its exit status, and its error.

use std::path::PathBuf;

use crate::{launch, platform};

pub(super) const DONE: u8 = 0;
pub(super) const FAILED: u8 = 1;
pub(super) const BAD_USAGE: u8 = 2;
pub(super) const NEEDS_PERSON: u8 = 3;

/// Why a command ended early. Plain text converts to bad usage or config.
pub(super) struct Error {
    pub(super) status: u8,
    pub(super) message: String,
}

/// An exit status, or an error that is yet to be printed.
pub(super) type Outcome = Result<u8, Error>;

impl Error {
    pub(super) fn failed(message: impl ToString) -> Self {
        Self {
            status: FAILED,
            message: message.to_string(),
        }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self {
            status: BAD_USAGE,
            message,
        }
    }
}

impl From<launch::Failure> for Error {
    fn from(failure: launch::Failure) -> Self {
        match failure {
            launch::Failure::Setting(why) => why.into(),
            launch::Failure::Agent(why) => Self::failed(why),
        }
    }
}

pub(super) fn current_folder() -> Result<PathBuf, String> {
    std::env::current_dir().map_err(|error| format!("cannot tell the current folder: {error}"))
}

pub(super) fn block_on(task: impl Future<Output = Outcome>) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Error::failed)?;
    let outcome = tokio::task::LocalSet::new().block_on(&runtime, async {
        platform::outlive_file_size_limit().map_err(Error::failed)?;
        task.await
    });
    // A read of a terminal or a file cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    outcome
}
