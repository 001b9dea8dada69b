//! The repository that a folder is in, with its worktrees counted as one.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::disk::{expand, read_text, real};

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

    /// The folders from the top of its checkout down to it.
    pub(crate) fn descent(&self) -> Vec<&Path> {
        let mut folders: Vec<&Path> = self
            .folder
            .ancestors()
            .take_while(|above| above.starts_with(&self.top))
            .collect();
        folders.reverse();
        folders
    }

    /// For a folder of its checkout, the same in the main one.
    pub(crate) fn in_main(&self, folder: &Path) -> PathBuf {
        let below_top = folder.strip_prefix(&self.top).unwrap_or(Path::new(""));
        self.main.join(below_top).components().collect()
    }

    /// Where git lists the worktrees.
    pub(crate) fn register(&self) -> PathBuf {
        self.main.join(".git/worktrees")
    }

    /// The top of each checkout, its own first.
    pub(crate) fn checkouts(&self) -> Vec<PathBuf> {
        let register = self.register();
        let entries = expand(&register, "*/gitdir").unwrap_or_default();
        let linked = entries.iter().filter_map(|entry| {
            let entry = register.join(entry);
            let pointer = entry.parent()?.join(read_text(&entry).ok()??.trim());
            Some(real(pointer.parent()?))
        });
        let tops: IndexSet<PathBuf> = [self.top.clone(), self.main.clone()]
            .into_iter()
            .chain(linked)
            .collect();
        tops.into_iter().collect()
    }

    /// The folder, and its twin in the main checkout.
    pub(crate) fn spellings(&self) -> [PathBuf; 2] {
        [self.folder.clone(), self.in_main(&self.folder)]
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
