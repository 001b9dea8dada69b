//! All that differs between Linux, macOS and Windows: where files lie, who may read them, the
//! standard streams, signals, and ending a tree of processes.

mod identity;
mod launch_folder;
mod lookup;
mod other_process;
mod pipes;
mod places;
mod private;
mod program;
mod sockets;
pub(crate) mod stderr;

#[cfg(unix)]
mod family;
#[cfg(unix)]
mod keeper;
#[cfg(unix)]
mod tree;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use identity::{host_name, user_name};
pub(crate) use launch_folder::{LAUNCH_PREFIX, Mirror, note_mirrors};
#[cfg(target_os = "linux")]
pub(crate) use lookup::open_without_links;
pub(crate) use lookup::{entry_without_links, usual_name};
pub(crate) use other_process::OtherProcess;
pub(crate) use pipes::Pipes;
pub(crate) use places::{NULL_DEVICE, Places, SYSTEM_CONFIG, variable};
pub(crate) use private::{create_private_folder, group_file, private_file, write_private};
pub(crate) use program::{Executable, Streams, exit_code, find_program};
pub(crate) use sockets::{UnixListener, UnixStream, at_socket};
#[cfg(windows)]
pub(crate) use windows::{
    Tree, become_program, link, outlive_file_size_limit, parent_program, signals, standard_pipes,
};
#[cfg(unix)]
pub(crate) use {
    keeper::{KEEP, keep},
    tree::Tree,
    unix::{
        become_program, link, outlive_file_size_limit, parent_program, signals, standard_pipes,
    },
};
