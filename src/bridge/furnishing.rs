//! Fills a launch's folder.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::flavor::LaunchLink;
use crate::platform::{self, create_private_folder, write_private};

/// The files come first, so that none is ever written through a link into the user's own.
pub(super) fn furnish(files: &[(PathBuf, String)], links: &[LaunchLink]) -> io::Result<()> {
    for (path, content) in files {
        write_private(path, content)?;
    }
    for link in links {
        match link {
            LaunchLink::File { at, to } => link_unless_taken(at, to)?,
            LaunchLink::Folder { at, to } => {
                create_private_folder(to)?;
                link_unless_taken(at, to)?;
            }
            LaunchLink::Mirror { at, of } => {
                create_private_folder(of)?;
                for entry in of.read_dir()? {
                    let entry = entry?;
                    link_unless_taken(&at.join(entry.file_name()), &entry.path())?;
                }
            }
        }
    }
    Ok(())
}

fn link_unless_taken(at: &Path, to: &Path) -> io::Result<()> {
    let at = at.components().as_path();
    at.parent().map_or(Ok(()), create_private_folder)?;
    match at.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => platform::link(to, at),
        taken => taken.map(drop),
    }
}
