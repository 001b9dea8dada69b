//! What each system knows about a path, beyond following its links name by name.

use std::path::{Path, PathBuf};

use crate::policy::FileKind;

/// A handle that reads nothing. An error if a link is on the way.
#[cfg(target_os = "linux")]
pub(crate) fn open_without_links(path: &Path) -> std::io::Result<std::os::fd::OwnedFd> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

    let flags = OFlags::PATH | OFlags::CLOEXEC;
    Ok(openat2(
        CWD,
        path,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )?)
}

/// What lies at `path`. `None` if a link is on the way there, or if that cannot be told.
#[cfg(target_os = "linux")]
pub(crate) fn entry_without_links(path: &Path) -> Option<FileKind> {
    match open_without_links(path).map(std::fs::File::from) {
        Ok(found) if found.metadata().ok()?.is_dir() => Some(FileKind::Folder),
        Ok(_) => Some(FileKind::File),
        Err(error) => (error.kind() == std::io::ErrorKind::NotFound).then_some(FileKind::Missing),
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn entry_without_links(_path: &Path) -> Option<FileKind> {
    None
}

/// The usual name of a path that holds no link. `None` if it could be any file.
///
/// macOS shows the user's files a second time below its data volume, and by number below `/.vol`.
#[cfg(unix)]
pub(crate) fn usual_name(path: PathBuf) -> Option<PathBuf> {
    if !cfg!(target_os = "macos") {
        return Some(path);
    }
    if ["/.vol", "/.nofollow", "/.resolve"]
        .iter()
        .any(|alias| path.starts_with(alias))
    {
        return None;
    }
    Some(
        path.strip_prefix("/System/Volumes/Data")
            .map_or(path.clone(), |rest| Path::new("/").join(rest)),
    )
}

/// Windows has short names such as `PROGRA~1` and streams after a colon, and drops a last dot or
/// space.
#[cfg(windows)]
pub(crate) fn usual_name(path: PathBuf) -> Option<PathBuf> {
    let is_odd = |name: &str| name.contains(':') || name.ends_with(['.', ' ']);
    if path
        .ancestors()
        .filter_map(Path::file_name)
        .any(|name| name.to_str().is_none_or(is_odd))
    {
        return None;
    }
    let spelt_out = |above: &Path| {
        let mut usual = dunce::canonicalize(above).ok()?;
        usual.extend(path.strip_prefix(above).ok()?);
        Some(usual)
    };
    path.ancestors().find_map(spelt_out)
}
