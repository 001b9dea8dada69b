//! Windows. A job object ends the agent's processes when the gate goes, however it goes.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

use super::Pipes;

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
    Ok(u8::from(!command.status()?.success()))
}

pub(crate) struct Tree {
    folder: PathBuf,
}

pub(crate) fn spawn(
    command: tokio::process::Command,
    folder: &Path,
) -> io::Result<(Box<dyn ChildWrapper>, Tree)> {
    let child = CommandWrap::from(command)
        .wrap(KillOnDrop)
        .wrap(JobObject)
        .spawn()?;
    Ok((
        child,
        Tree {
            folder: folder.to_owned(),
        },
    ))
}

pub(crate) fn sweep(_group: i32, _mark: String, _folder: PathBuf) {}

/// The job object does the work of all but removing the folder.
impl Tree {
    pub(crate) fn writers_to<T>(&mut self, _pipe: &T) -> Vec<super::other_process::OtherProcess> {
        Vec::new()
    }

    pub(crate) fn survey(&mut self) {}

    pub(crate) fn release_input(&mut self) {}

    pub(crate) fn terminate(&mut self) {}

    pub(crate) fn kill(&mut self) {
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
