//! Moves a protected file that a confined command has made out of the way. Nothing is removed.

use std::fs::{self, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::platform;
use crate::platform::open_without_links;

/// Returns where it is now: in the gate's `state`, or on another disk beside where it was.
pub(super) fn put_aside(path: &Path, state: &Path) -> io::Result<PathBuf> {
    let (folder, name) = path
        .parent()
        .zip(path.file_name())
        .ok_or(io::ErrorKind::InvalidInput)?;
    let opened = open_without_links(folder)?;
    let folder_itself = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
    let mode = folder_itself.metadata()?.permissions().mode();
    if mode & 0o300 != 0o300 {
        fs::set_permissions(&folder_itself, Permissions::from_mode(mode | 0o300))?;
    }
    let id = &uuid::Uuid::new_v4().simple().to_string()[..8];
    let shelf = state.join("aside").join(id);
    let source = folder_itself.join(name);
    let moved = platform::create_private_folder(&shelf)
        .and_then(|()| fs::rename(&source, shelf.join(name)));
    if moved.is_ok() {
        return Ok(shelf.join(name));
    }
    let _ = fs::remove_dir(&shelf);
    let other_name = format!("put-aside-{id}");
    fs::rename(&source, folder_itself.join(&other_name))?;
    Ok(folder.join(other_name))
}
