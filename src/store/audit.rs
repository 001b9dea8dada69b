//! The audit log: one JSON line for each decision, in at most two files of bounded size.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::VERSION;
use crate::{platform, redact, text};

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_FIELD_CHARS: usize = 4096;

#[derive(Clone)]
pub(crate) struct AuditLog {
    pub(crate) current: PathBuf,
    pub(crate) previous: PathBuf,
    /// It lies where a log shipper is to find it, so its group may read it.
    is_shared: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record<D> {
    pub(crate) version: u32,
    pub(crate) time: String,
    pub(crate) agent: String,
    pub(crate) user: Option<String>,
    pub(crate) host: Option<String>,
    #[serde(flatten)]
    pub(crate) decision: D,
}

impl<D: Serialize> Record<D> {
    pub(crate) fn now(agent: &str, decision: D) -> Self {
        Self {
            version: VERSION,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            agent: agent.to_owned(),
            user: platform::user_name().map(str::to_owned),
            host: platform::host_name().map(str::to_owned),
            decision,
        }
    }

    /// As JSON, redacted and of bounded length.
    pub(crate) fn line(&self) -> String {
        let mut record = serde_json::json!(self);
        for field in record
            .as_object_mut()
            .into_iter()
            .flat_map(|fields| fields.values_mut())
        {
            if let Some(words) = field.as_str() {
                // Cut with room to spare first, so that the final cut leaves no half of a secret.
                let words = text::clip(words, 2 * MAX_FIELD_CHARS);
                *field = text::clip(&redact::text(&words), MAX_FIELD_CHARS).into();
            }
        }
        record.to_string()
    }
}

impl AuditLog {
    pub(crate) fn in_state(state: &Path) -> Self {
        Self {
            is_shared: false,
            ..Self::at(&state.join("audit.ndjson"))
        }
    }

    pub(crate) fn at(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default();
        Self {
            current: path.to_owned(),
            previous: path.with_extension("1").with_added_extension(extension),
            is_shared: true,
        }
    }

    pub(crate) fn append(&self, line: &str) -> Result<(), String> {
        self.write(line)
            .map_err(|error| format!("cannot write {}: {error}", self.current.display()))
    }

    fn open(&self) -> io::Result<fs::File> {
        let mut options = if self.is_shared {
            platform::group_file()
        } else {
            platform::private_file()
        };
        options.read(true).create(true).open(&self.current)
    }

    fn create_folder(&self) -> io::Result<()> {
        match self.current.parent() {
            Some(folder) if self.is_shared => fs::create_dir_all(folder),
            Some(folder) => platform::create_private_folder(folder),
            None => Ok(()),
        }
    }

    fn write(&self, record: &str) -> io::Result<()> {
        let mut file = self
            .open()
            .or_else(|_| self.create_folder().and_then(|()| self.open()))?;
        // A full disk can leave half a line, which must not swallow this one.
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            let _ = file.read_exact(&mut last);
        }
        let start = if last == [b'\n'] { "" } else { "\n" };
        // Appends of several gates do not interleave, as long as each is one write.
        file.write_all(format!("{start}{record}\n").as_bytes())?;
        // Whoever holds the lock rotates; anyone who gets it later finds the new, small file under
        // that name.
        if file.metadata()?.len() > MAX_FILE_BYTES
            && file.try_lock().is_ok()
            && fs::metadata(&self.current).is_ok_and(|now| now.len() > MAX_FILE_BYTES)
        {
            fs::rename(&self.current, &self.previous)?;
        }
        Ok(())
    }
}
