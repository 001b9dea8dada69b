//! Confines each command to what was decided for it. The rest of the gate knows only [`Sandbox`]
//! and [`Helper`]; each system has its own.

#[cfg(not(target_os = "linux"))]
mod absent;
mod interface;
#[cfg(target_os = "linux")]
mod linux;

#[cfg(not(target_os = "linux"))]
pub(crate) use absent::{Sandbox, help};
pub(crate) use interface::{Helper, Premises};
#[cfg(target_os = "linux")]
pub(crate) use linux::{Sandbox, help};
