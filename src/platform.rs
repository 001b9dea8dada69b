//! All that differs between Linux, macOS and Windows: where files lie, who may read them, the
//! standard streams, signals, and ending a tree of processes.

mod launch_folder;
mod other_process;
mod pipes;
mod places;
mod private;
mod sockets;
pub(crate) mod stderr;

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use launch_folder::{Mirror, note_mirrors};
pub(crate) use other_process::OtherProcess;
pub(crate) use pipes::Pipes;
pub(crate) use places::{NULL_DEVICE, Places, SYSTEM_CONFIG, variable};
pub(crate) use private::{create_private_folder, private_file, write_private};
pub(crate) use sockets::{UnixListener, UnixStream, at_socket};
#[cfg(unix)]
pub(crate) use unix::{
    Tree, become_program, link, parent_program, signals, spawn, standard_pipes, sweep,
};
#[cfg(windows)]
pub(crate) use windows::{
    Tree, become_program, link, parent_program, signals, spawn, standard_pipes, sweep,
};
