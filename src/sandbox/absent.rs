//! A system for which there is no sandbox.

use std::path::Path;

use super::interface::{Helper, Premises};
use crate::callback::Switchboard;
use crate::core::{Errand, ShellReport};

const ABSENT: &str = "it is not available on this system, only on Linux";

pub(crate) enum Sandbox {}

impl Sandbox {
    pub(crate) fn open(_: Premises, _: &Switchboard) -> Result<Self, String> {
        Err(ABSENT.into())
    }

    pub(crate) fn shell(&self) -> &Path {
        match *self {}
    }

    pub(crate) fn carry_out(&self, _: Errand) {}

    pub(crate) async fn next_report(&mut self) -> ShellReport {
        match *self {}
    }
}

pub(crate) fn help(_: &Helper) -> Result<u8, String> {
    Err(ABSENT.into())
}
