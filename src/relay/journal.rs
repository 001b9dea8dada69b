//! A file that the gate appends to before it answers, and the relay reads when the answer comes.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use serde::de::DeserializeOwned;

pub(super) struct Journal(Option<BufReader<File>>);

impl Journal {
    /// An adapter may start its program again, which must not get what was meant for the last one.
    pub(super) fn from_now(path: Option<PathBuf>) -> Self {
        let open = |path: PathBuf| {
            let mut file = File::open(path).ok()?;
            file.seek(SeekFrom::End(0)).ok()?;
            Some(BufReader::new(file))
        };
        Self(path.and_then(open))
    }

    pub(super) fn unread<T: DeserializeOwned>(&mut self) -> Vec<T> {
        let mut entries = Vec::new();
        let Some(file) = &mut self.0 else {
            return entries;
        };
        let mut line = String::new();
        while let Ok(length @ 1..) = file.read_line(&mut line) {
            // The gate is still writing this one.
            if !line.ends_with('\n') {
                let _ = file.seek_relative(-(length as i64));
                break;
            }
            entries.extend(serde_json::from_str::<T>(&line).ok());
            line.clear();
        }
        entries
    }
}
