//! The standard streams, signals and links on Linux and macOS.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

use super::pipes::Pipes;

/// Puts the flags of standard input and output back, which other processes share.
pub(crate) struct Restore(Vec<(BorrowedFd<'static>, OFlags)>);

impl Drop for Restore {
    fn drop(&mut self) {
        for (fd, flags) in &self.0 {
            let _ = fcntl_setfl(fd, *flags);
        }
    }
}

/// Standard input and output. Editors built on Node hand over sockets; files and terminals cannot
/// be polled.
pub(crate) fn standard_pipes() -> io::Result<(Pipes, Restore)> {
    let stdin = rustix::stdio::stdin();
    let stdout = rustix::stdio::stdout();
    let restore = Restore(vec![
        (stdin, fcntl_getfl(stdin)?),
        (stdout, fcntl_getfl(stdout)?),
    ]);
    let kind = |fd| fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
    let input: Box<dyn AsyncRead + Unpin> = match kind(stdin)? {
        FileType::Fifo => Box::new(pipe::Receiver::from_owned_fd(stdin.try_clone_to_owned()?)?),
        FileType::Socket => Box::new(socket(stdin.try_clone_to_owned()?)?),
        _ => Box::new(tokio::io::stdin()),
    };
    let output: Box<dyn AsyncWrite + Unpin> = match kind(stdout)? {
        FileType::Fifo => Box::new(pipe::Sender::from_owned_fd(stdout.try_clone_to_owned()?)?),
        FileType::Socket => Box::new(socket(stdout.try_clone_to_owned()?)?),
        _ => Box::new(tokio::io::stdout()),
    };
    Ok((
        Pipes {
            input,
            output,
            has_hung_up,
        },
        restore,
    ))
}

fn socket(fd: OwnedFd) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(fd);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}

fn has_hung_up() -> bool {
    #[cfg(target_os = "linux")]
    let closed = PollFlags::HUP | PollFlags::RDHUP;
    #[cfg(not(target_os = "linux"))]
    let closed = PollFlags::HUP;
    let mut stdin = [PollFd::from_borrowed_fd(rustix::stdio::stdin(), closed)];
    poll(&mut stdin, Some(&Timespec::default())).is_ok() && stdin[0].revents().intersects(closed)
}

/// Completes at the first SIGTERM, SIGHUP or SIGINT. From this call on, they no longer end the
/// process.
pub(crate) fn signals() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // In a task of its own, so that the bridge polls one flag and not three streams.
    let task = tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
            _ = interrupt.recv() => {}
        }
    });
    Ok(async move { _ = task.await })
}

/// From this call on, a write past `ulimit -f` is an error, and does not end the process.
pub(crate) fn outlive_file_size_limit() -> io::Result<()> {
    signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).map(drop)
}

/// Hands this process, with its terminal, to another program.
pub(crate) fn become_program(command: &mut Command) -> io::Result<u8> {
    Err(command.exec())
}

pub(crate) fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

/// The program that started this one, where the system tells.
pub(crate) fn parent_program() -> Option<PathBuf> {
    fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id())).ok()
}
