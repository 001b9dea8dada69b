//! What the gate remembers: session modes, trust and "always" answers.
//!
//! Each entry is a file of its own, renamed into place, so that gates running at once lose nothing
//! and a kill tears nothing. Files are named by a hash, so that no id can name a path.

mod audit;

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(crate) use audit::{AuditLog, Record};

use crate::platform::create_private_folder;
use crate::policy::{List, Mode};

const VERSION: u32 = 1;

/// A temporary file this old was left by a gate that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub(crate) struct Store {
    pub(crate) root: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    entry: T,
}

#[derive(Serialize, Deserialize)]
struct SessionMode {
    agent: String,
    session: String,
    mode: Mode,
}

#[derive(Serialize, Deserialize)]
struct Trusted {
    path: PathBuf,
}

/// One answer of "always".
#[derive(Serialize, Deserialize)]
pub(crate) struct Grant {
    pub(crate) rule: String,
    /// It belongs to `unconfined`, and not to `allow`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unconfined: bool,
    pub(crate) repository: PathBuf,
    pub(crate) time: String,
}

impl Store {
    fn session_file(&self, agent: &str, session: &str) -> PathBuf {
        self.root
            .join("sessions")
            .join(file_name(&format!("{agent}\0{session}")))
    }

    pub(crate) fn mode(&self, agent: &str, session: &str) -> Result<Option<Mode>, String> {
        let path = self.session_file(agent, session);
        let Some(stored) = read::<SessionMode>(&path)? else {
            return Ok(None);
        };
        // If it cannot be written, a later switch downwards may never have reached it.
        self.write(&path, &stored).map(|()| Some(stored.mode))
    }

    pub(crate) fn set_mode(
        &self,
        agent: &str,
        session: &str,
        mode: Option<Mode>,
    ) -> Result<(), String> {
        let path = self.session_file(agent, session);
        let Some(mode) = mode else {
            return remove(&path).map(drop);
        };
        let written = self.write(
            &path,
            &SessionMode {
                agent: agent.to_owned(),
                session: session.to_owned(),
                mode,
            },
        );
        // On a full disk the old, perhaps higher, mode must not survive. An empty file reads as
        // "not known".
        written.inspect_err(|_| _ = fs::File::options().write(true).truncate(true).open(&path))
    }

    pub(crate) fn trust_folder(&self) -> PathBuf {
        self.root.join("trust")
    }

    /// Also returns what could not be read.
    pub(crate) fn trusted(&self) -> (Vec<PathBuf>, Vec<String>) {
        let (entries, problems) = read_all::<Trusted>(&self.trust_folder());
        (
            entries.into_iter().map(|entry| entry.path).collect(),
            problems,
        )
    }

    pub(crate) fn trust(&self, path: &Path) -> Result<(), String> {
        self.write(
            &self.trust_folder().join(file_name(&path.to_string_lossy())),
            &Trusted {
                path: path.to_owned(),
            },
        )
    }

    /// Whether it was trusted.
    pub(crate) fn distrust(&self, path: &Path) -> Result<bool, String> {
        remove(&self.trust_folder().join(file_name(&path.to_string_lossy())))
    }

    pub(crate) fn grants_folder(&self, repository: &Path) -> PathBuf {
        self.root
            .join("rules")
            .join(hash(&repository.to_string_lossy()))
    }

    /// Oldest first. Also returns what could not be read.
    pub(crate) fn grants(&self, repository: &Path) -> (Vec<Grant>, Vec<String>) {
        let (mut grants, problems) = read_all::<Grant>(&self.grants_folder(repository));
        grants.sort_by(|a, b| (&a.time, &a.rule).cmp(&(&b.time, &b.rule)));
        (grants, problems)
    }

    pub(crate) fn grant(
        &self,
        repository: &Path,
        list: List,
        rules: &[String],
    ) -> Result<(), String> {
        let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        rules.iter().try_for_each(|rule| {
            let grant = Grant {
                rule: rule.clone(),
                unconfined: list == List::Unconfined,
                repository: repository.to_owned(),
                time: time.clone(),
            };
            self.write(
                &self.grants_folder(repository).join(file_name(rule)),
                &grant,
            )
        })
    }

    /// Whether it was granted.
    pub(crate) fn revoke(&self, repository: &Path, rule: &str) -> Result<bool, String> {
        remove(&self.grants_folder(repository).join(file_name(rule)))
    }

    /// Takes back the rules of the latest "always".
    pub(crate) fn revoke_latest(&self, repository: &Path) -> Result<Vec<String>, String> {
        let (grants, _) = self.grants(repository);
        let latest = grants
            .iter()
            .filter(|grant| grants.last().is_some_and(|last| last.time == grant.time));
        latest
            .map(|grant| {
                self.revoke(repository, &grant.rule)
                    .map(|_| grant.rule.clone())
            })
            .collect()
    }

    fn write(&self, path: &Path, entry: &impl Serialize) -> Result<(), String> {
        let scratch = self.root.join("tmp");
        let attempt = || -> io::Result<()> {
            [&scratch, path.parent().unwrap_or(&self.root)]
                .into_iter()
                .try_for_each(create_private_folder)?;
            sweep(&scratch);
            let mut file = tempfile::NamedTempFile::new_in(&scratch)?;
            file.write_all(
                format!(
                    "{}\n",
                    serde_json::to_string(&Versioned {
                        version: VERSION,
                        entry
                    })?
                )
                .as_bytes(),
            )?;
            file.persist(path)
                .map(drop)
                .map_err(|failure| failure.error)
        };
        attempt().map_err(|error| format!("cannot write in {}: {error}", self.root.display()))
    }
}

fn hash(key: &str) -> String {
    format!("{:x}", Sha256::digest(key))[..32].to_owned()
}

fn file_name(key: &str) -> String {
    hash(key) + ".json"
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, String> {
    let problem = |why: String| format!("cannot read {}: {why}", path.display());
    let bytes = match fs::read(path) {
        Err(error) if is_absent(&error) => return Ok(None),
        read => read.map_err(|error| problem(error.to_string()))?,
    };
    let stored: Versioned<serde_json::Value> =
        serde_json::from_slice(&bytes).map_err(|error| problem(error.to_string()))?;
    if stored.version > VERSION {
        return Err(problem(format!(
            "it has version {}; upgrade acp-gate",
            stored.version
        )));
    }
    serde_json::from_value(stored.entry)
        .map(Some)
        .map_err(|error| problem(error.to_string()))
}

fn read_all<T: DeserializeOwned>(folder: &Path) -> (Vec<T>, Vec<String>) {
    let files = match fs::read_dir(folder) {
        Ok(files) => files
            .flatten()
            .map(|file| file.path())
            .filter(|path| path.extension().is_some_and(|end| end == "json")),
        Err(error) if is_absent(&error) => return Default::default(),
        Err(error) => {
            return (
                Vec::new(),
                vec![format!("cannot read {}: {error}", folder.display())],
            );
        }
    };
    let mut entries = Vec::new();
    let mut problems = Vec::new();
    for file in files {
        match read(&file) {
            Ok(entry) => entries.extend(entry),
            Err(problem) => problems.push(problem),
        }
    }
    (entries, problems)
}

fn remove(path: &Path) -> Result<bool, String> {
    match fs::remove_file(path) {
        Ok(()) => Ok(true),
        Err(error) if is_absent(&error) => Ok(false),
        Err(error) => Err(format!("cannot remove {}: {error}", path.display())),
    }
}

fn sweep(scratch: &Path) {
    for file in fs::read_dir(scratch).into_iter().flatten().flatten() {
        let age = file
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = fs::remove_file(file.path());
        }
    }
}
