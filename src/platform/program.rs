//! A program to be started.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use serde::{Deserialize, Serialize};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Executable {
    /// Never empty.
    pub(crate) argv: Vec<String>,
    /// The variables to set, and with `None` to remove.
    pub(crate) env: BTreeMap<String, Option<String>>,
}

/// The gate's ends of a program's standard streams.
pub(crate) struct Streams {
    pub(crate) input: ChildStdin,
    pub(crate) output: ChildStdout,
    pub(crate) errors: ChildStderr,
}

/// Windows itself finds only an `.exe` by a bare name, and npm installs programs as `.cmd` files.
pub(crate) fn find_program(name: &str) -> PathBuf {
    let found = cfg!(windows).then(|| which::which_global(name).ok());
    found.flatten().unwrap_or(name.into())
}

/// As a shell gives it: 128 and the signal's number for a program that was killed.
pub(crate) fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(1);
    }
    status
        .code()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(1)
}

impl Executable {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(find_program(&self.argv[0]));
        command
            .args(&self.argv[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}
