//! Turns a list of mounts into bubblewrap's arguments. It runs in the shim, among mounts of its own.

use std::ffi::{CString, OsString};
use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, fstat};
use rustix::mount::{MountFlags, mount};
use serde::{Deserialize, Serialize};

use super::protocol::{BLANK, Mount, SCRATCH, SEALED};
use crate::platform::open_without_links;

/// What must be at a path once the mounts are made.
#[derive(Serialize, Deserialize)]
pub(super) struct Landing {
    pub(super) path: PathBuf,
    /// Of a file or folder that is mounted over itself.
    pub(super) inode: Option<u64>,
    pub(super) takes_writes: bool,
}

#[derive(Default)]
pub(super) struct Walls {
    pub(super) arguments: Vec<OsString>,
    pub(super) landings: Vec<Landing>,
}

impl Walls {
    /// `folder` is the sandbox's.
    pub(super) fn of(mounts: &[(PathBuf, Mount)], folder: &Path) -> io::Result<Self> {
        let scratch = folder.join(SCRATCH);
        mount("tmpfs", &scratch, "tmpfs", MountFlags::empty(), None)?;
        let mut walls = Self::default();
        walls.add(["--ro-bind", "/", "/", "--dev", "/dev"].map(Path::new));
        for (number, (path, kind)) in mounts.iter().enumerate() {
            let opened = match open_without_links(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened
                    .map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?,
            };
            let status = fstat(&opened)?;
            let is_folder = FileType::from_raw_mode(status.st_mode).is_dir();
            let option = Path::new;
            match kind {
                Mount::Writable => walls.add([option("--bind"), path, path]),
                Mount::ReadOnly => walls.add([option("--ro-bind"), path, path]),
                Mount::Throwaway | Mount::Temporary => {
                    match overlay(&opened, &scratch.join(number.to_string())) {
                        Ok(merged) => walls.add([option("--bind"), &merged, path]),
                        Err(_) if *kind == Mount::Temporary => walls.add([option("--tmpfs"), path]),
                        Err(_) => continue,
                    }
                }
                Mount::Blank if is_folder => walls.add([option("--tmpfs"), path]),
                Mount::Sealed if is_folder => {
                    walls.add([
                        option("--perms"),
                        option("000"),
                        option("--tmpfs"),
                        path,
                        option("--remount-ro"),
                        path,
                    ]);
                }
                Mount::Blank => walls.add([option("--ro-bind"), &folder.join(BLANK), path]),
                Mount::Sealed => walls.add([option("--ro-bind"), &folder.join(SEALED), path]),
            }
            walls.landings.push(Landing {
                path: path.clone(),
                takes_writes: is_folder && !matches!(kind, Mount::ReadOnly | Mount::Sealed)
                    || *kind == Mount::Writable,
                inode: matches!(kind, Mount::Writable | Mount::ReadOnly).then_some(status.st_ino),
            });
        }
        Ok(walls)
    }

    fn add<const N: usize>(&mut self, words: [&Path; N]) {
        self.arguments.extend(words.map(OsString::from));
    }
}

/// Mounts a view of `lower` whose changes go to `place`. Older versions of bubblewrap cannot.
fn overlay(lower: &OwnedFd, place: &Path) -> io::Result<PathBuf> {
    let [upper, work, merged] = ["upper", "work", "merged"].map(|name| place.join(name));
    [&upper, &work, &merged]
        .into_iter()
        .try_for_each(fs::create_dir_all)?;
    rustix::process::fchdir(lower)?;
    let options = format!(
        "lowerdir=.,upperdir={},workdir={},userxattr",
        upper.display(),
        work.display()
    );
    mount(
        "overlay",
        &merged,
        "overlay",
        MountFlags::empty(),
        &*CString::new(options)?,
    )?;
    Ok(merged)
}
