//! The gate's hold on an agent and all that it starts, on Linux and macOS.

use std::fs;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use super::family::Family;
use super::keeper::{self, KEEP, KeeperOrder};
use super::launch_folder;
use super::other_process::OtherProcess;
use super::program::{Executable, Streams};

const TO_START: Duration = Duration::from_secs(30);

pub(crate) struct Tree {
    keeper: Child,
    to_keeper: UnixStream,
    from_keeper: tokio::net::UnixStream,
    /// What has come of the agent's wait status.
    status: Vec<u8>,
    family: Family,
    /// How `/proc` names the agent's standard output.
    output: PathBuf,
    folder: PathBuf,
}

impl Tree {
    /// `folder` is the launch's, and goes with the agent.
    pub(crate) fn start(
        executable: &Executable,
        cwd: Option<&Path>,
        folder: &Path,
    ) -> io::Result<(Self, Streams)> {
        let (to_keeper, keepers_end) = UnixStream::pair()?;
        let keeper = Command::new(std::env::current_exe()?)
            .arg(KEEP)
            .arg(folder)
            .current_dir(cwd.unwrap_or(Path::new(".")))
            .stdin(OwnedFd::from(keepers_end))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;

        send(&to_keeper, &KeeperOrder::Start(executable.clone()))?;
        let (agent, [input, output, errors]) = keeper::take_over(&to_keeper, TO_START)?;
        to_keeper.set_nonblocking(true)?;
        let tree = Self {
            from_keeper: tokio::net::UnixStream::from_std(to_keeper.try_clone()?)?,
            to_keeper,
            status: Vec::new(),
            family: Family::new(keeper.id().cast_signed(), agent),
            keeper,
            output: format!("pipe:[{}]", rustix::fs::fstat(&output)?.st_ino).into(),
            folder: folder.to_owned(),
        };
        let streams = Streams {
            input: ChildStdin::from_std(process::ChildStdin::from(input))?,
            output: ChildStdout::from_std(process::ChildStdout::from(output))?,
            errors: ChildStderr::from_std(process::ChildStderr::from(errors))?,
        };
        Ok((tree, streams))
    }

    /// How the agent's own process has ended. Safe to cancel.
    pub(crate) async fn exit(&mut self) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.status.first_chunk() {
                return Ok(ExitStatus::from_raw(i32::from_ne_bytes(*status)));
            }
            if self.from_keeper.read_buf(&mut self.status).await? == 0 {
                return Err(io::Error::other("the loss of its keeper"));
            }
        }
    }

    /// What starts during a login outlives the agent.
    pub(crate) fn set_logging_in(&mut self, is_logging_in: bool) {
        if is_logging_in {
            self.family.begin_login();
        } else {
            self.family.end_login();
        }
        let _ = send(&self.to_keeper, &KeeperOrder::Remember(self.family.clone()));
    }

    pub(crate) fn release_input(&mut self) {
        let _ = send(&self.to_keeper, &KeeperOrder::ReleaseInput);
    }

    pub(crate) fn terminate(&mut self) {
        self.family.terminate();
    }

    pub(crate) fn kill(&mut self) {
        self.family.kill();
        let _ = self.keeper.kill().and_then(|()| self.keeper.wait());
        launch_folder::dissolve(&self.folder);
    }

    /// The members that write to the agent's standard output.
    pub(crate) fn writers(&self) -> Vec<OtherProcess> {
        let members = self.family.members();
        let folders = members.iter().map(|member| member.folder());
        folders
            .filter(|folder| {
                fs::read_link(folder.join("fd/1")).is_ok_and(|link| link == self.output)
            })
            .map(OtherProcess::at)
            .collect()
    }
}

fn send(mut keeper: &UnixStream, order: &KeeperOrder) -> io::Result<()> {
    keeper.write_all(format!("{}\n", serde_json::to_string(order)?).as_bytes())
}
