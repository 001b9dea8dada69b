//! The repository that a folder is in, with its worktrees counted as one.

use std::path::{Path, PathBuf};

use crate::disk::{read_text, real};

pub(crate) struct Repository {
    /// The folder asked about, resolved.
    pub(crate) folder: PathBuf,
    /// The top of its checkout; the folder itself outside any repository.
    pub(crate) top: PathBuf,
    /// The top of the main checkout.
    pub(crate) main: PathBuf,
}

impl Repository {
    pub(crate) fn of(folder: &Path) -> Self {
        let folder = real(folder);
        let top = folder
            .ancestors()
            .find(|above| above.join(".git").exists())
            .unwrap_or(&folder)
            .to_owned();
        Self {
            main: main_checkout(&top).unwrap_or(top.clone()),
            top,
            folder,
        }
    }

    /// The folder, and its twin in the main checkout.
    pub(crate) fn spellings(&self) -> [PathBuf; 2] {
        let below_top = self.folder.strip_prefix(&self.top).unwrap_or(Path::new(""));
        [
            self.folder.clone(),
            self.main.join(below_top).components().collect(),
        ]
    }
}

fn main_checkout(top: &Path) -> Option<PathBuf> {
    let pointer = top.join(".git");
    let entry = real(&top.join(read_text(&pointer).ok()??.strip_prefix("gitdir:")?.trim()));
    // Any folder can claim to be a worktree of a trusted repository. It is one if that repository
    // says so too.
    let way_back = real(&entry.join(read_text(&entry.join("gitdir")).ok()??.trim()));
    let common = entry
        .parent()
        .filter(|folder| folder.ends_with("worktrees") && way_back == pointer)?
        .parent()?;
    Some(
        if common.ends_with(".git") {
            common.parent()?
        } else {
            common
        }
        .to_owned(),
    )
}
