//! Sockets that are files. A socket's path may have only about a hundred bytes.

use std::io;
#[cfg(unix)]
pub(crate) use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

#[cfg(windows)]
pub(crate) use uds_windows::{UnixListener, UnixStream};

/// Binds or connects by a short name for `path`.
pub(crate) fn at_socket<T>(
    path: &Path,
    act: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    let (_guard, folder) = short_name(path.parent().unwrap_or(path))?;
    act(folder.join(path.file_name().unwrap_or_default()))
}

/// It lasts as long as the first value.
#[cfg(target_os = "linux")]
fn short_name(folder: &Path) -> io::Result<(std::fs::File, PathBuf)> {
    let folder = std::fs::File::open(folder)?;
    let number = std::os::fd::AsRawFd::as_raw_fd(&folder);
    Ok((folder, format!("/proc/self/fd/{number}").into()))
}

#[cfg(not(target_os = "linux"))]
fn short_name(folder: &Path) -> io::Result<(tempfile::TempDir, PathBuf)> {
    let holder = tempfile::tempdir()?;
    let name = holder.path().join("to");
    super::link(folder, &name)?;
    Ok((holder, name))
}
