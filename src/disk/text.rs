//! Text, however an editor saved it.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::platform;

const MAX_BYTES: u64 = 1 << 20;

/// Reads a small file. `Ok(None)` if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>, String> {
    let problem = |why: &dyn std::fmt::Display| format!("{}: {why}", path.display());
    // Opening a pipe or a device, which a repository can link to, might never return.
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Ok(_) if path == Path::new(platform::NULL_DEVICE) => return Ok(Some(String::new())),
        Ok(found) if !found.is_file() => return Err(problem(&"it is not a regular file")),
        _ => {}
    }
    let file = fs::File::open(path).map_err(|error| problem(&error))?;
    read_all(file).map(Some).map_err(|why| problem(&why))
}

pub(crate) fn read_all(source: impl Read) -> Result<String, String> {
    let mut bytes = Vec::new();
    source
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err("it is larger than the limit of 1 MiB".into());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err("it is not UTF-8, nor UTF-16 with a BOM; save it as UTF-8".into()),
    }
}

/// As UTF-8, for reading line by line.
pub(crate) fn decoded(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(bytes)
}
