//! Files and folders that only their owner can read.

use std::io::Write;
use std::path::Path;
use std::{fs, io};

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options for appending to such a file.
pub(crate) fn private_file() -> fs::OpenOptions {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true);
    options
}

/// The same for a file that its group may read too.
pub(crate) fn group_file() -> fs::OpenOptions {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
    options.append(true);
    options
}

/// Writes a new file, with the folders above it. A script is made executable.
pub(crate) fn write_private(path: &Path, content: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), create_private_folder)?;
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if content.starts_with("#!") {
            0o700
        } else {
            0o600
        },
    );
    options
        .write(true)
        .create(true)
        .truncate(true)
        .open(path)?
        .write_all(content.as_bytes())
}
