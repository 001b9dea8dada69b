//! Windows. A job object ends the agent's processes when the gate goes, however it goes.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

use super::Pipes;
use super::program::{Executable, Streams, exit_code};

pub(crate) struct Restore;

pub(crate) fn standard_pipes() -> io::Result<(Pipes, Restore)> {
    let input = Box::new(tokio::io::stdin());
    let output = Box::new(tokio::io::stdout());
    Ok((
        Pipes {
            input,
            output,
            has_hung_up: || false,
        },
        Restore,
    ))
}

pub(crate) fn signals() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}

pub(crate) fn become_program(command: &mut Command) -> io::Result<u8> {
    command.status().map(exit_code)
}

pub(crate) fn outlive_file_size_limit() -> io::Result<()> {
    Ok(())
}

pub(crate) struct Tree {
    child: Box<dyn ChildWrapper>,
    folder: PathBuf,
}

/// The job object does the work of all but removing the folder. It spares nothing.
impl Tree {
    pub(crate) fn start(
        executable: &Executable,
        cwd: Option<&Path>,
        folder: &Path,
    ) -> io::Result<(Self, Streams)> {
        let mut command = tokio::process::Command::from(executable.command());
        command.current_dir(cwd.unwrap_or(Path::new(".")));
        let mut child = CommandWrap::from(command)
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()?;
        let streams = Streams {
            input: child.stdin().take().ok_or(io::ErrorKind::BrokenPipe)?,
            output: child.stdout().take().ok_or(io::ErrorKind::BrokenPipe)?,
            errors: child.stderr().take().ok_or(io::ErrorKind::BrokenPipe)?,
        };
        let folder = folder.to_owned();
        Ok((Self { child, folder }, streams))
    }

    pub(crate) async fn exit(&mut self) -> io::Result<ExitStatus> {
        // The wrapper would wait for the whole job.
        self.child.inner_mut().wait().await
    }

    pub(crate) fn writers(&self) -> Vec<super::other_process::OtherProcess> {
        Vec::new()
    }

    pub(crate) fn set_logging_in(&mut self, _is_logging_in: bool) {}

    pub(crate) fn release_input(&mut self) {}

    pub(crate) fn terminate(&mut self) {}

    pub(crate) fn kill(&mut self) {
        let _ = self.child.start_kill();
        super::launch_folder::dissolve(&self.folder);
    }
}

pub(crate) fn parent_program() -> Option<std::path::PathBuf> {
    None
}

/// A symbolic link takes a privilege here, so a folder gets a junction and a file a copy.
pub(crate) fn link(original: &Path, link: &Path) -> io::Result<()> {
    if original.is_dir() {
        junction::create(original, link)?;
    } else if original.is_file() {
        std::fs::copy(original, link)?;
    }
    Ok(())
}
