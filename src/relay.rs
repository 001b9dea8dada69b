//! Stands between Codex's adapter and `codex app-server`, whose protocol still has a policy that
//! asks for everything.

mod backend;
mod journal;
mod layer;
mod listener;
mod profile;
mod sandbox;
mod threads;

use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use crate::flavor::{RELAY_VARIABLE, Relay};
use backend::Backend;
use listener::Listener;
use threads::Threads;

/// How long the program may take to end its output once it has exited.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// Returns the program's exit status.
pub(crate) fn run(description: &str) -> Result<u8, String> {
    let relay: Relay =
        serde_json::from_str(description).map_err(|error| format!("{RELAY_VARIABLE}: {error}"))?;
    let name = relay
        .argv
        .first()
        .ok_or(format!("{RELAY_VARIABLE} names no program"))?;
    let mut child = backend::command(&relay)
        .args(std::env::args_os().skip(1))
        .env_remove(sandbox::SANDBOXED_VARIABLE)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot start {name}: {error}"))?;
    let (input, output) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .ok_or("the program's pipes did not open")?;

    let (listener, line) = Listener::new();
    let threads =
        Threads::new(relay, Backend::new(input, line)).map_err(|error| error.to_string())?;
    let (end, ended) = mpsc::channel();
    std::thread::spawn(move || threads.feed());
    std::thread::spawn(move || end.send(listener.pass_on(output)));
    let status = child.wait().map_err(|error| error.to_string())?;
    let _ = ended.recv_timeout(LAST_OUTPUT);
    Ok(crate::platform::exit_code(status))
}
