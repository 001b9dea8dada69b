//! Looks a whole path up in one system call, where there is one for that.

use std::path::Path;

use crate::policy::FileKind;

/// What lies at `path`. `None` if a link is on the way there, or if that cannot be told.
#[cfg(target_os = "linux")]
pub(crate) fn entry_without_links(path: &Path) -> Option<FileKind> {
    use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};

    let only_look = OFlags::PATH | OFlags::CLOEXEC;
    match openat2(
        CWD,
        path,
        only_look,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    ) {
        Ok(found) => Some(match FileType::from_raw_mode(fstat(found).ok()?.st_mode) {
            FileType::Directory => FileKind::Folder,
            _ => FileKind::File,
        }),
        Err(rustix::io::Errno::NOENT) => Some(FileKind::Missing),
        Err(_) => None,
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn entry_without_links(_path: &Path) -> Option<FileKind> {
    None
}
