//! The process between a gate and its agent.
//!
//! On Linux it adopts the agent's orphans, so that all of them can be found by descent. It outlives
//! a gate that is killed, and then ends them. Until it is told otherwise it also holds the agent's
//! input open, since Grok takes its end for permission to run what was waiting.
//!
//! Its standard input is a socket. There the gate writes [`KeeperOrder`]s, one to a line. It
//! answers with two numbers: the agent's id, along with its pipes, or a negated `errno`; and later
//! the agent's wait status.

use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::{WaitOptions, wait};
use serde::{Deserialize, Serialize};

use super::family::Family;
use super::launch_folder::dissolve;
use super::program::Executable;

/// The first argument that makes this program a keeper. The second is the launch's folder.
pub(crate) const KEEP: &str = "--keep-agent";

const SPACE_FOR_PIPES: usize = rustix::cmsg_space!(ScmRights(3));

#[derive(Serialize, Deserialize)]
pub(super) enum KeeperOrder {
    Start(Executable),
    /// What the gate now knows of the agent's processes.
    Remember(Family),
    ReleaseInput,
}

pub(crate) fn keep(folder: &Path) -> io::Result<()> {
    let gate = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let lines = BufReader::new(&gate).lines().map_while(Result::ok);
    let mut orders = lines.map_while(|line| serde_json::from_str(&line).ok());
    let Some(KeeperOrder::Start(executable)) = orders.next() else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    #[cfg(target_os = "linux")]
    {
        // Without this, a daemon is lost once its parent has gone, and nothing else is.
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        // `pkill acp-gate` must not take the keeper along.
        let _ = rustix::thread::set_name(c"agent-keeper");
    }
    let mut agent = match executable.command().process_group(0).spawn() {
        Ok(agent) => agent,
        Err(error) => {
            let number = error.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error());
            return (&gate).write_all(&(-number).to_ne_bytes());
        }
    };
    let id = agent.id().cast_signed();
    let mut family = Family::new(std::process::id().cast_signed(), id);
    let kept = hand_over(&gate, &mut agent).and_then(|()| {
        let gate = gate.try_clone()?;
        std::thread::Builder::new().spawn(move || reap(id, &gate))
    });
    for order in orders.take_while(|_| kept.is_ok()) {
        match order {
            KeeperOrder::Remember(known) => family = known,
            KeeperOrder::ReleaseInput => agent.stdin = None,
            KeeperOrder::Start(_) => {}
        }
    }
    family.kill();
    dissolve(folder);
    kept.map(drop)
}

fn hand_over(gate: &UnixStream, agent: &mut Child) -> io::Result<()> {
    let (Some(input), Some(output), Some(errors)) =
        (&agent.stdin, agent.stdout.take(), agent.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let pipes = [input.as_fd(), output.as_fd(), errors.as_fd()];
    let mut space = [MaybeUninit::uninit(); SPACE_FOR_PIPES];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&pipes));
    let id = agent.id().to_ne_bytes();
    sendmsg(
        gate,
        &[IoSlice::new(&id)],
        &mut attached,
        SendFlags::empty(),
    )?;
    Ok(())
}

/// The gate's side of [`hand_over`]: the agent's id, and its input, output and errors.
pub(super) fn take_over(
    keeper: &UnixStream,
    patience: Duration,
) -> io::Result<(i32, [OwnedFd; 3])> {
    keeper.set_read_timeout(Some(patience))?;
    let mut space = [MaybeUninit::uninit(); SPACE_FOR_PIPES];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut id = [0; 4];
    rustix::io::retry_on_intr(|| {
        recvmsg(
            keeper,
            &mut [IoSliceMut::new(&mut id)],
            &mut attached,
            RecvFlags::empty(),
        )
    })
    .map_err(|error| match error {
        Errno::AGAIN => io::Error::other(format!("it did not start in {} s", patience.as_secs())),
        _ => error.into(),
    })?;
    let id = i32::from_ne_bytes(id);
    if id < 0 {
        return Err(io::Error::from_raw_os_error(-id));
    }
    let mut pipes = Vec::new();
    if let Some(RecvAncillaryMessage::ScmRights(received)) = attached.drain().next() {
        // Unlike what was received, a clone is not inherited.
        pipes = received
            .map(|pipe| pipe.try_clone())
            .collect::<Result<_, _>>()?;
    }
    let pipes = pipes
        .try_into()
        .map_err(|_| io::Error::other("its keeper ended early"))?;
    Ok((id, pipes))
}

fn reap(agent: i32, mut gate: &UnixStream) {
    while let Ok(Some((id, status))) = rustix::io::retry_on_intr(|| wait(WaitOptions::empty())) {
        if id.as_raw_pid() == agent {
            let _ = gate.write_all(&status.as_raw().to_ne_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keeper_that_says_nothing_is_not_waited_for() {
        let (gate, keeper) = UnixStream::pair().unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_secs(10));
            drop(keeper);
        });
        let error = take_over(&gate, Duration::from_millis(1)).unwrap_err();
        assert!(error.to_string().contains("did not start"), "{error}");
    }
}
