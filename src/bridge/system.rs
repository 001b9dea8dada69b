//! All that differs between Linux, macOS and Windows: standard streams, signals and ending a tree of processes.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::{Tree, become_program, editor, signals, spawn, sweep};
#[cfg(windows)]
pub(crate) use windows::{Tree, become_program, editor, signals, spawn, sweep};
