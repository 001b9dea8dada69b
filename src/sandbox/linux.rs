//! The sandbox on Linux, made of bubblewrap, Landlock and seccomp.
//!
//! ```text
//! agent ─ shim ⇄ desk: which pass, and which mounts?
//!          └─ joins the session's holder ─ bwrap ─ seal ─ the real shell
//! ```

mod aside;
mod canary;
mod desk;
mod fittings;
mod holder;
mod layout;
mod passes;
mod ports;
mod protocol;
mod room;
mod rooms;
mod seal;
mod shim;
mod survey;
mod walls;

use std::path::Path;
use std::sync::Arc;

use tokio::sync::mpsc;

use super::interface::{Helper, Premises};
use crate::callback::Switchboard;
use crate::core::{Errand, ShellReport};
use desk::Desk;
use fittings::Fittings;
use rooms::Rooms;

pub(crate) struct Sandbox {
    desk: Arc<Desk>,
    reports: mpsc::UnboundedReceiver<ShellReport>,
}

impl Sandbox {
    /// Fails unless a canary shows that the boundary holds. The error says what to do.
    pub(crate) fn open(premises: Premises, switchboard: &Switchboard) -> Result<Self, String> {
        let (sender, mut reports) = mpsc::unbounded_channel();
        let desk = Desk::open(
            Rooms::new(Fittings::install(premises)?, sender),
            switchboard,
        );
        let sung = canary::sing(&desk);
        while reports.try_recv().is_ok() {}
        let sandbox = Self { desk, reports };
        sung.map(|()| sandbox)
    }

    /// What the agent is to run in the place of its shell.
    pub(crate) fn shell(&self) -> &Path {
        &self.desk.rooms.fittings.shim
    }

    pub(crate) fn carry_out(&self, errand: Errand) {
        self.desk.carry_out(errand);
    }

    /// Safe to cancel.
    pub(crate) async fn next_report(&mut self) -> ShellReport {
        self.reports.recv().await.expect("the desk has a sender")
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.desk.close();
    }
}

/// Returns the exit status.
pub(crate) fn help(helper: &Helper) -> Result<u8, String> {
    match helper {
        Helper::Confine { folder, command } => shim::run(folder, command),
        Helper::Seal { mounts, command } => seal::run(mounts, command),
        Helper::Hold { door } => holder::hold(door),
    }
    .map_err(|error| format!("not run: {error}"))
}
