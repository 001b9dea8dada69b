//! The audit log: one JSON line for each decision, in at most two files of bounded size.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Store, VERSION};
use crate::platform::{create_private_folder, private_file};
use crate::{redact, text};

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_FIELD_CHARS: usize = 4096;

pub(crate) struct AuditLog {
    pub(crate) current: PathBuf,
    pub(crate) previous: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record<D> {
    pub(crate) version: u32,
    pub(crate) time: String,
    pub(crate) agent: String,
    #[serde(flatten)]
    pub(crate) decision: D,
}

impl AuditLog {
    pub(crate) fn of(store: &Store) -> Self {
        Self {
            current: store.root.join("audit.ndjson"),
            previous: store.root.join("audit.1.ndjson"),
        }
    }

    pub(crate) fn append(&self, agent: &str, decision: &impl Serialize) -> Result<(), String> {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let mut record = serde_json::json!(Record {
            version: VERSION,
            time,
            agent: agent.to_owned(),
            decision
        });
        for field in record
            .as_object_mut()
            .into_iter()
            .flat_map(|fields| fields.values_mut())
        {
            if let Some(words) = field.as_str() {
                // Cut with room to spare first, so that the final cut leaves no half of a secret.
                *field = text::clip(
                    &redact::text(&text::clip(words, 2 * MAX_FIELD_CHARS)),
                    MAX_FIELD_CHARS,
                )
                .into();
            }
        }
        self.write(&record)
            .map_err(|error| format!("cannot write {}: {error}", self.current.display()))
    }

    fn write(&self, record: &serde_json::Value) -> io::Result<()> {
        let open = || private_file().read(true).create(true).open(&self.current);
        let mut file = open().or_else(|_| {
            self.current
                .parent()
                .map_or(Ok(()), create_private_folder)
                .and_then(|()| open())
        })?;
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
