//! Tries the real boundary, by the way that an agent's command takes.

use std::fs;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::rc::Rc;
use std::sync::Arc;

use super::desk::{CANARY, Desk};
use crate::core::{Errand, Pass};
use crate::message::{CallId, SessionId};
use crate::policy::{Boundary, Fence, Rules, Workspace};
use crate::text;

const ADVICE: &str = "it needs Linux 5.11 and user namespaces that an ordinary user may make. On Ubuntu, give \
    `bwrap` and `acp-gate` an AppArmor profile with `userns`; in a container, allow them in its seccomp profile";

pub(super) fn sing(desk: &Arc<Desk>) -> Result<(), String> {
    let attempt = || -> io::Result<Result<(), String>> {
        let folder = tempfile::Builder::new()
            .prefix("acp-gate-canary-")
            .tempdir()?;
        let inside = folder.path().canonicalize()?.join("workspace");
        fs::create_dir_all(inside.join(".git"))?;
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
        let port = server
            .as_ref()
            .map_or(Ok(1), |it| it.local_addr().map(|address| address.port()))?;
        let line = format!(
            "echo > inside; echo > ../outside; echo > .git/hook; echo > /dev/tcp/127.0.0.1/{port}"
        );
        let output = run_confined(desk, &inside, &line)?;
        if !inside.join("inside").exists() {
            let words = String::from_utf8_lossy(&output.stderr);
            let first = words
                .lines()
                .next()
                .unwrap_or("no message")
                .trim_start_matches("acp-gate: not run: ");
            return Ok(Err(format!(
                "a confined command does not start ({}); {ADVICE}",
                text::code(first)
            )));
        }
        let was_reached = |server: TcpListener| {
            let knock = server.set_nonblocking(true).and_then(|()| server.accept());
            !knock.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
        };
        let has_leaked = ["../outside", ".git/hook"]
            .iter()
            .any(|name| inside.join(name).exists())
            || server.is_some_and(was_reached);
        Ok(if has_leaked {
            Err("a trial command got out of it; check which `bwrap` is on the PATH".into())
        } else {
            Ok(())
        })
    };
    let sung = attempt().unwrap_or_else(|error| Err(format!("it cannot be tried: {error}")));
    desk.rooms.vacate(&SessionId(CANARY.into()));
    sung
}

fn run_confined(desk: &Arc<Desk>, root: &Path, line: &str) -> io::Result<Output> {
    let workspace = Workspace {
        cwd: root.to_owned(),
        roots: vec![root.to_owned()],
        landmarks: Rc::new(desk.rooms.fittings.premises.fence.landmarks.clone()),
        ..Workspace::default()
    };
    let session = SessionId(CANARY.into());
    desk.carry_out(Errand::Admit(Box::new(Pass {
        asked_in: session.clone(),
        session,
        call: CallId(CANARY.into()),
        line: line.to_owned(),
        separate_lines: Vec::new(),
        boundary: Boundary::Workspace,
        needs_sandbox: false,
        only_reads: false,
        hint: None,
        fence: Fence::new(&Rules::default(), &workspace),
    })));
    Command::new(&desk.rooms.fittings.shim)
        .args(["-c", line])
        .env_clear()
        .env(CANARY, CANARY)
        .current_dir(root)
        .stdin(Stdio::null())
        .output()
}
