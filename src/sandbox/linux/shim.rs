//! Stands in for the agent's shell: asks the desk, and runs the real shell as far as it says.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, PidfdFlags, pidfd_open};
use rustix::thread::{ThreadNameSpaceType, UnshareFlags, move_into_thread_name_spaces};

use super::protocol::{BIN, Cell, Directive, Exit, Knock, RELIED_ON, namespaces};
use super::walls::Walls;
use crate::callback::{Caller, Connection};

/// `folder` is the sandbox's. Returns the command's exit status.
pub(super) fn run(folder: &Path, words: &[OsString]) -> io::Result<u8> {
    let here = std::env::current_dir()?;
    let unconfined = || {
        let mut command = Command::new(&words[0]);
        Err(without_shim(command.args(&words[1..]), folder, &words[0]).exec())
    };
    let mut desk = match Connection::call(folder.parent().unwrap_or(folder), Caller::Shim) {
        Ok(line) => line,
        // The agent has confined this shell by itself, and the gate has asked as if there were none.
        Err(error)
            if error.kind() == ErrorKind::PermissionDenied
                && folder.join(RELIED_ON).try_exists().is_ok_and(|it| !it) =>
        {
            return unconfined();
        }
        Err(error) => {
            return Err(io::Error::other(format!(
                "the gate cannot be reached: {error}"
            )));
        }
    };
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    desk.send(&Knock {
        last_argument: words.last().map(text).unwrap_or_default(),
        folder: here.clone(),
        namespaces: namespaces(),
        env: std::env::vars_os()
            .map(|(name, value)| (text(&name), text(&value)))
            .collect(),
    })?;
    let cell = match desk.receive()? {
        Directive::Run => return unconfined(),
        Directive::Refuse(why) => return Err(io::Error::other(why)),
        Directive::Confine(cell) => cell,
    };
    let status = confined(&cell, folder, &here).and_then(|mut command| {
        without_shim(&mut command, folder, &words[0])
            .args(words)
            .status()
    });
    let exit: Exit = status
        .map(|status| crate::platform::exit_code(status).into())
        .map_err(|error| error.to_string());
    desk.send(&exit)?;
    // No thread can start once the holder's processes have been joined.
    for line in desk.receive::<Vec<String>>()? {
        let _ = writeln!(io::stderr(), "acp-gate: {line}");
    }
    Ok(exit.map_err(io::Error::other)?.try_into().unwrap_or(1))
}

/// All up to the real shell.
fn confined(cell: &Cell, folder: &Path, here: &Path) -> io::Result<Command> {
    let gate = std::env::current_exe()?;
    let holder = pidfd_open(
        Pid::from_raw(cell.holder).ok_or(ErrorKind::NotFound)?,
        PidfdFlags::empty(),
    )?;
    let spaces = ThreadNameSpaceType::USER
        | ThreadNameSpaceType::NETWORK
        | ThreadNameSpaceType::PROCESS_ID
        | ThreadNameSpaceType::MOUNT;
    move_into_thread_name_spaces(holder.as_fd(), spaces)?;
    // It is deprecated for the sake of a flag that is not used here.
    #[allow(deprecated)]
    rustix::thread::unshare(UnshareFlags::NEWNS)?;
    let walls = Walls::of(&cell.mounts, folder)?;
    let mut command = Command::new(&cell.bwrap);
    command
        .args([
            "--unshare-user",
            "--unshare-ipc",
            "--cap-drop",
            "ALL",
            "--die-with-parent",
        ])
        .args(walls.arguments)
        .arg("--chdir")
        .args([here, Path::new("--"), &gate])
        .args(["seal", &serde_json::to_string(&walls.landings)?]);
    Ok(command)
}

/// So that what the command starts finds the real shell.
fn without_shim<'c>(command: &'c mut Command, folder: &Path, shell: &OsString) -> &'c mut Command {
    let bin = folder.join(BIN);
    for (name, value) in std::env::vars_os() {
        if name == "PATH" {
            let others = std::env::split_paths(&value).filter(|entry| *entry != bin);
            command.env(name, std::env::join_paths(others).unwrap_or_default());
        } else if Path::new(&value).parent() == Some(&bin) {
            command.env(name, shell);
        }
    }
    command
}
