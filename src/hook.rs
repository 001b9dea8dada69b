//! What an agent runs before each tool: it puts the call to the gate, and prints the answer.
//!
//! Agents run the tool if their hook is late or fails in any way but one. So every failure here
//! ends in that one way, before the agent's time is up.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::callback::{Caller, Connection};
use crate::wire;

/// Returns the gate's answer, or why the tool must not run.
pub(crate) fn ask(launch_folder: PathBuf, patience: Duration) -> Result<Value, String> {
    let (sender, answer) = mpsc::channel();
    thread::spawn(move || {
        let exchange = || {
            let call = wire::read(&io::read_to_string(io::stdin())?)?;
            let mut gate = Connection::call(&launch_folder, Caller::Hook)?;
            gate.send(&call)?;
            gate.receive()
        };
        sender.send(exchange())
    });
    match answer.recv_timeout(patience) {
        Ok(answer) => {
            answer.map_err(|error: io::Error| format!("the gate did not answer: {error}"))
        }
        Err(_) => Err("the gate did not answer in time".into()),
    }
}
