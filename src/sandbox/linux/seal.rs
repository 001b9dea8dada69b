//! The last step before a confined command: inside its mounts, and with nothing of it run yet.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, path_beneath_rules,
};
use rustix::fs::{AtFlags, StatxAttributes, StatxFlags, statx};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::walls::Landing;
use crate::platform::open_without_links;

/// With this bit in its number, a system call is one of the x32 interface.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = X32 | 514;

pub(super) fn run(landings: &str, words: &[OsString]) -> io::Result<u8> {
    let landings: Vec<Landing> = serde_json::from_str(landings)?;
    for landing in &landings {
        if !has_landed(landing).unwrap_or(false) {
            let path = landing.path.display();
            return Err(io::Error::other(format!(
                "{path} changed while the sandbox was set up"
            )));
        }
    }
    // Without Landlock, that hole stays.
    let _ = keep_from_outside_pipes(&landings);
    let may_use_own_sockets = keep_from_outside_sockets().is_ok();
    let filter = filter(may_use_own_sockets).map_err(io::Error::other)?;
    seccompiler::apply_filter(&filter).map_err(io::Error::other)?;
    Err(Command::new(&words[0]).args(&words[1..]).exec())
}

/// bubblewrap follows links, so a folder that was swapped for one would let another in.
fn has_landed(Landing { path, inode, .. }: &Landing) -> io::Result<bool> {
    let status = statx(
        open_without_links(path)?,
        "",
        AtFlags::EMPTY_PATH,
        StatxFlags::INO,
    )?;
    Ok(status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)
        && inode.is_none_or(|inode| inode == status.stx_ino))
}

/// A read-only mount does not stop a write to a named pipe in it.
fn keep_from_outside_pipes(landings: &[Landing]) -> Result<(), Box<dyn std::error::Error>> {
    let mounts = landings
        .iter()
        .filter(|it| it.takes_writes)
        .map(|it| it.path.as_path());
    // An agent may collect the output in a file of its own, which `/dev/stdout` opens again.
    let outputs = ["/dev/stdout", "/dev/stderr"]
        .map(Path::new)
        .into_iter()
        .filter(|it| it.is_file());
    let writable = mounts.chain(outputs).chain([Path::new("/dev")]);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::WriteFile | AccessFs::Refer)?
        .create()?
        .add_rule(PathBeneath::new(PathFd::new("/")?, AccessFs::Refer))?
        .add_rules(path_beneath_rules(writable, AccessFs::WriteFile))?
        .restrict_self()?;
    Ok(())
}

/// Nor a connection to a socket in it. Needs Linux 7.1.
fn keep_from_outside_sockets() -> Result<(), Box<dyn std::error::Error>> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
        .create()?
        // Otherwise any ruleset forbids moving a file to another folder.
        .add_rule(PathBeneath::new(PathFd::new("/")?, AccessFs::Refer))?
        .restrict_self()?;
    Ok(())
}

fn filter(may_use_own_sockets: bool) -> Result<BpfProgram, seccompiler::BackendError> {
    let when = |argument: u8, operator: SeccompCmpOp, value: u64| {
        let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operator, value)?;
        SeccompRule::new(vec![condition])
    };
    let family = |family: i32| when(0, SeccompCmpOp::Eq, family.unsigned_abs().into());
    // These would type into the person's terminal.
    let typing =
        [libc::TIOCSTI, libc::TIOCLINUX].map(|request| when(1, SeccompCmpOp::Eq, request as _));
    let mut rules = BTreeMap::from([
        (
            libc::SYS_ioctl,
            typing.into_iter().collect::<Result<Vec<_>, _>>()?,
        ),
        // It reaches the host of a virtual machine from any network.
        (libc::SYS_socket, vec![family(libc::AF_VSOCK)?]),
        // It opens sockets with no system call.
        (libc::SYS_io_uring_setup, Vec::new()),
        // The kernel's keyrings hold credentials.
        (libc::SYS_keyctl, Vec::new()),
        (libc::SYS_add_key, Vec::new()),
        (libc::SYS_request_key, Vec::new()),
    ]);
    if !may_use_own_sockets {
        rules
            .entry(libc::SYS_socket)
            .or_default()
            .push(family(libc::AF_UNIX)?);
        // One of a pair of datagram sockets can send to any other. A raw one is the same.
        let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .map(|kind| when(1, SeccompCmpOp::MaskedEq(0xf), kind.unsigned_abs().into()));
        rules.insert(
            libc::SYS_socketpair,
            datagrams.into_iter().collect::<Result<_, _>>()?,
        );
    }
    let numbers: Vec<i64> = rules.keys().map(|number| number | X32).collect();
    rules.extend(
        numbers
            .into_iter()
            .chain([X32_IOCTL])
            .map(|number| (number, Vec::new())),
    );
    let refusal = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}
