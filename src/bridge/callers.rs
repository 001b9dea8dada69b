//! What answers the gate's own programs inside the agent.

use std::io;
use std::path::Path;

use super::hooks::Hooks;
use crate::callback::Switchboard;
use crate::sandbox::Sandbox;

#[derive(Default)]
pub(crate) struct Callers {
    pub(crate) sandbox: Option<Sandbox>,
    pub(crate) hooks: Option<Hooks>,
    /// Last, since its folder must be empty when it closes.
    switchboard: Option<Switchboard>,
}

impl Callers {
    /// There is a socket only where something will call.
    pub(crate) fn switchboard(&mut self, launch_folder: &Path) -> io::Result<&Switchboard> {
        let open = self.switchboard.take();
        let open = open.map_or_else(|| Switchboard::open(launch_folder), Ok)?;
        Ok(self.switchboard.insert(open))
    }
}
