//! The first process of a session's namespaces. While it lives, a command can reach the servers that
//! earlier ones started. It ends with its input, and takes them all along.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{WaitOptions, wait};

use super::fittings::Fittings;
use super::ports;
use crate::platform::at_socket;

/// How often it looks for new servers.
const ROUND: Duration = Duration::from_millis(100);

pub(super) struct Holder {
    bwrap: Child,
    pub(super) id: i32,
}

impl Holder {
    pub(super) fn start(fittings: &Fittings) -> io::Result<Self> {
        let Fittings { bwrap, gate, .. } = fittings;
        let reserved_port = fittings.premises.reserved_port;
        // The socket by which connections from the host get in.
        let door = &fittings
            .folder
            .join(uuid::Uuid::new_v4().simple().to_string());
        let mut child = Command::new(bwrap)
            .args([
                "--unshare-user",
                "--unshare-net",
                "--unshare-pid",
                "--as-pid-1",
                "--new-session",
            ])
            .args([
                "--dev-bind",
                "/",
                "/",
                "--proc",
                "/proc",
                "--chdir",
                "/",
                "--",
            ])
            .args([gate, Path::new("hold"), door])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut lines =
            BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?).lines();
        if lines.next().is_none() {
            let output = child.wait_with_output()?;
            return Err(io::Error::other(
                String::from_utf8_lossy(&output.stderr).trim(),
            ));
        }
        let peer = rustix::net::sockopt::socket_peercred(at_socket(door, UnixStream::connect)?)?;
        let door = door.to_owned();
        std::thread::spawn(move || {
            ports::open_on_host(lines.map_while(Result::ok), &door, reserved_port)
        });
        Ok(Self {
            bwrap: child,
            id: peer.pid.as_raw_nonzero().get(),
        })
    }

    pub(super) fn is_alive(&mut self) -> bool {
        matches!(self.bwrap.try_wait(), Ok(None))
    }

    /// Whether anything that a command started is still running.
    pub(super) fn has_company(&self) -> bool {
        has_company(Path::new(&format!("/proc/{}/root/proc", self.id)))
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        if self.is_alive()
            && let Some(id) = rustix::process::Pid::from_raw(self.id)
        {
            let _ = rustix::process::kill_process(id, rustix::process::Signal::KILL);
            let _ = self.bwrap.wait();
        }
    }
}

fn has_company(proc: &Path) -> bool {
    let is_other = |entry: fs::DirEntry| {
        entry
            .file_name()
            .to_string_lossy()
            .parse::<u32>()
            .is_ok_and(|id| id != 1)
    };
    fs::read_dir(proc).map_or(true, |entries| entries.flatten().any(is_other))
}

/// Prints the ports that are listened on, whenever they change.
pub(super) fn hold(door: &Path) -> io::Result<u8> {
    let door = at_socket(door, UnixListener::bind)?;
    std::thread::spawn(move || ports::let_in(&door));
    std::thread::spawn(|| {
        let _ = io::stdin().read_to_end(&mut Vec::new());
        std::process::exit(0);
    });
    let mut told = None;
    loop {
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
        let listening = if has_company(Path::new("/proc")) {
            ports::listened_on()
        } else {
            String::new()
        };
        if told.as_ref() != Some(&listening) {
            writeln!(io::stdout(), "{listening}")?;
            told = Some(listening);
        }
        std::thread::sleep(ROUND);
    }
}
