//! The end of a launch's folder. What the agent has saved in a mirror goes where it would have gone.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::private::write_private;
use super::stderr;

/// How the name of a launch's folder starts. No other is ever removed.
pub(crate) const LAUNCH_PREFIX: &str = "acp-gate-";

/// In the launch's folder, so that the keeper finds it too.
const MIRRORS: &str = "mirrors.json";

/// A folder that the agent takes for one of the user's.
#[derive(Serialize, Deserialize)]
pub(crate) struct Mirror {
    pub(crate) at: PathBuf,
    pub(crate) of: PathBuf,
    /// The launch's own files in it, which never go there.
    pub(crate) own: Vec<PathBuf>,
}

pub(crate) fn note_mirrors(folder: &Path, mirrors: &[Mirror]) -> io::Result<()> {
    write_private(&folder.join(MIRRORS), &serde_json::to_string(mirrors)?)
}

/// The agent must have ended. If something cannot be handed back, the folder stays.
pub(super) fn dissolve(folder: &Path) {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    if !name.starts_with(LAUNCH_PREFIX) {
        return;
    }
    let noted = fs::read(folder.join(MIRRORS)).unwrap_or_default();
    let mirrors: Vec<Mirror> = serde_json::from_slice(&noted).unwrap_or_default();
    match mirrors.iter().try_for_each(Mirror::hand_back) {
        Ok(()) => _ = fs::remove_dir_all(folder),
        Err(error) => stderr::write(&format!(
            "acp-gate: what the agent saved stays in {}, since it cannot be moved: {error}\n",
            folder.display()
        )),
    }
}

impl Mirror {
    fn hand_back(&self) -> io::Result<()> {
        for entry in self.at.read_dir()? {
            let entry = entry?;
            let (saved, original) = (entry.path(), self.of.join(entry.file_name()));
            let kind = entry.file_type()?;
            if kind.is_symlink() || self.own.iter().any(|own| own.starts_with(&saved)) {
                continue;
            }
            match fs::metadata(&original) {
                Err(_) => fs::rename(&saved, &original)?,
                // Of two that have written a file, the later one wins, as it would with no gate.
                Ok(theirs)
                    if kind.is_file() && theirs.modified()? <= entry.metadata()?.modified()? =>
                {
                    fs::copy(&saved, &original)?;
                }
                Ok(_) if kind.is_dir() => Self {
                    at: saved,
                    of: original,
                    own: Vec::new(),
                }
                .hand_back()?,
                Ok(_) => {}
            }
        }
        Ok(())
    }
}
