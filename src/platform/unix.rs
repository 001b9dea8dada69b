//! Linux and macOS. Only Linux has `/proc`; without it, a process that leaves the agent's group is
//! not found.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::signal::unix::{SignalKind, signal};

use super::launch_folder::dissolve;
use super::other_process::OtherProcess;
use super::pipes::Pipes;

/// Outlives a gate that is killed, and then ends the agent. It also holds the agent's input open,
/// since Grok takes its end for permission to run what was waiting; a line tells it to let go.
const WATCHDOG: &str = r#"read -r _ && exec >&- && read -r _; "$0" sweep "$1" "$2" "$3" >/dev/null; kill -s KILL -- "-$1""#;

const SWEEP_ROUNDS: usize = 10;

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

/// The agent and everything that it has started.
pub(crate) struct Tree {
    group: Pid,
    /// A variable that its descendants inherit, even those that leave its group and lose their
    /// parent.
    mark: String,
    folder: PathBuf,
    /// Process ids with their start times, since ids are reused.
    known: HashSet<(i32, u64)>,
    watchdog: Option<Child>,
}

pub(crate) fn spawn(
    mut command: tokio::process::Command,
    folder: &Path,
) -> io::Result<(Box<dyn ChildWrapper>, Tree)> {
    let mark = format!("ACP_GATE_TREE_{}", uuid::Uuid::new_v4().simple());
    command.env(&mark, "1");
    let mut child = CommandWrap::from(command)
        .wrap(ProcessGroup::leader())
        .spawn()?;
    let group = child
        .id()
        .and_then(|id| Pid::from_raw(id.cast_signed()))
        .ok_or(io::ErrorKind::NotFound)?;
    let mut tree = Tree {
        group,
        mark,
        folder: folder.to_owned(),
        known: HashSet::new(),
        watchdog: None,
    };
    let input = child
        .stdin()
        .as_ref()
        .ok_or(io::ErrorKind::BrokenPipe)?
        .as_fd()
        .try_clone_to_owned()?;
    let mut watchdog = Command::new("/bin/sh");
    watchdog
        .args(["-c", WATCHDOG])
        .arg(std::env::current_exe()?)
        .arg(group.as_raw_pid().to_string())
        .arg(&tree.mark)
        .arg(folder);
    watchdog
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(input)
        .stderr(Stdio::null())
        .process_group(0);
    tree.watchdog = Some(watchdog.spawn().inspect_err(|_| tree.kill())?);
    Ok((child, tree))
}

/// What the watchdog runs.
pub(crate) fn sweep(group: i32, mark: String, folder: PathBuf) {
    if group > 1
        && mark.starts_with("ACP_GATE_TREE_")
        && let Some(group) = Pid::from_raw(group)
    {
        Tree {
            group,
            mark,
            folder,
            known: HashSet::new(),
            watchdog: None,
        }
        .kill();
    }
}

impl Tree {
    pub(crate) fn release_input(&mut self) {
        if let Some(control) = self
            .watchdog
            .as_mut()
            .and_then(|watchdog| watchdog.stdin.as_mut())
        {
            let _ = control.write_all(b"\n");
        }
    }

    pub(crate) fn terminate(&mut self) {
        self.survey();
        let _ = kill_process_group(self.group, Signal::TERM);
    }

    pub(crate) fn kill(&mut self) {
        // One that is being killed may just have started another.
        for _ in 0..SWEEP_ROUNDS {
            let members = self.survey();
            let _ = kill_process_group(self.group, Signal::KILL);
            for pid in members.iter() {
                let _ = kill_process(*pid, Signal::KILL);
            }
            if members.is_empty() {
                break;
            }
        }
        if let Some(mut watchdog) = self.watchdog.take() {
            let _ = watchdog.kill().and_then(|()| watchdog.wait());
        }
        if self
            .folder
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("acp-gate-"))
        {
            dissolve(&self.folder);
        }
    }

    /// The members whose standard output is the other end of `pipe`.
    pub(crate) fn writers_to(&mut self, pipe: &impl AsFd) -> Vec<OtherProcess> {
        let name = fstat(pipe).map(|stat| PathBuf::from(format!("pipe:[{}]", stat.st_ino)));
        let folders = self.survey().into_iter();
        folders
            .map(|pid| PathBuf::from(format!("/proc/{}", pid.as_raw_pid())))
            .filter(|folder| fs::read_link(folder.join("fd/1")).is_ok_and(|link| Ok(link) == name))
            .map(OtherProcess::at)
            .collect()
    }

    /// The living members.
    pub(crate) fn survey(&mut self) -> Vec<Pid> {
        let everyone: Vec<ProcessInfo> = fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| status(&entry.path()))
            .collect();
        let is_marked = |process: &ProcessInfo| {
            let environment =
                fs::read(format!("/proc/{}/environ", process.pid)).unwrap_or_default();
            memchr::memmem::find(&environment, self.mark.as_bytes()).is_some()
        };
        let is_member = |process: &&ProcessInfo| {
            process.group == self.group.as_raw_pid()
                || self.known.contains(&(process.pid, process.started))
                || is_marked(process)
        };
        let (mut members, mut others): (Vec<&ProcessInfo>, Vec<&ProcessInfo>) =
            everyone.iter().partition(is_member);
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.pid) {
            members.extend(others.extract_if(.., |process| process.parent == parent));
            next += 1;
        }
        self.known = members
            .iter()
            .map(|member| (member.pid, member.started))
            .collect();
        members
            .iter()
            .filter_map(|member| Pid::from_raw(member.pid))
            .collect()
    }
}

struct ProcessInfo {
    pid: i32,
    parent: i32,
    group: i32,
    started: u64,
}

/// `None` for a zombie, and for anything in `/proc` that is no process.
fn status(folder: &Path) -> Option<ProcessInfo> {
    let pid = folder.file_name()?.to_str()?.parse().ok()?;
    let stat = String::from_utf8_lossy(&fs::read(folder.join("stat")).ok()?).into_owned();
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let parent = fields.get(1)?.parse().ok()?;
    let group = fields.get(2)?.parse().ok()?;
    let started = fields.get(19)?.parse().ok()?;
    (fields[0] != "Z").then_some(ProcessInfo {
        pid,
        parent,
        group,
        started,
    })
}
