//! Fills a launch's folder.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::flavor::LaunchLink;
use crate::platform::{self, Mirror, create_private_folder, write_private};

/// The files come first, so that none is ever written through a link into the user's own.
pub(super) fn furnish(
    folder: &Path,
    files: &[(PathBuf, String)],
    links: &[LaunchLink],
) -> io::Result<()> {
    for (path, content) in files {
        write_private(path, content)?;
    }
    let mut mirrors = Vec::new();
    for link in links {
        match link {
            LaunchLink::File { at, to } => link_unless_taken(at, to)?,
            LaunchLink::Folder { at, to } => {
                create_private_folder(to)?;
                link_unless_taken(at, to)?;
            }
            LaunchLink::Mirror { at, of } => {
                create_private_folder(at)?;
                create_private_folder(of)?;
                let own = files.iter().map(|(path, _)| path.clone());
                mirrors.push(Mirror {
                    at: at.clone(),
                    of: of.clone(),
                    own: own.collect(),
                });
                for entry in of.read_dir()? {
                    let entry = entry?;
                    link_unless_taken(&at.join(entry.file_name()), &entry.path())?;
                }
            }
        }
    }
    if mirrors.is_empty() {
        return Ok(());
    }
    platform::note_mirrors(folder, &mirrors)
}

fn link_unless_taken(at: &Path, to: &Path) -> io::Result<()> {
    let at = at.components().as_path();
    at.parent().map_or(Ok(()), create_private_folder)?;
    match at.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => platform::link(to, at),
        taken => taken.map(drop),
    }
}
