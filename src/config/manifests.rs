//! The user's own manifests, in `agents/` beside their config file.
//!
//! One is read only where it could be the agent that is meant, so a broken one keeps no built-in
//! agent from starting.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::syntax::{Origin, in_users_words};
use super::tiers::Tiers;
use crate::disk::read_text;
use crate::flavor::{self, Flavor};
use crate::platform::Places;
use crate::{acp, text};

pub(crate) struct Manifests {
    pub(crate) folder: PathBuf,
    /// Each file, with the name of its agent.
    files: Vec<(String, PathBuf)>,
    /// Where `no_manifests` is set, if it is.
    pub(crate) forbidden_by: Option<String>,
}

impl Manifests {
    pub(super) fn find(places: &Places, tiers: &Tiers) -> Result<Self, String> {
        let folder = places.user_config.with_file_name("agents");
        let forbidden_by = tiers.both().into_iter().find_map(|file| {
            let setting = file.no_manifests.as_ref()?;
            setting.get_ref().then(|| file.place(setting))
        });
        let files = list(&folder).map_err(|error| format!("{}: {error}", folder.display()))?;
        let manifests = Self {
            folder,
            files,
            forbidden_by,
        };
        if manifests.forbidden_by.is_none() {
            manifests.check_names()?;
        }
        Ok(manifests)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(name, _)| name.as_str())
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|(_, path)| path)
    }

    /// Whether one of them is used in the place of a built-in agent.
    pub(crate) fn replaces(&self, built_in: &Flavor) -> bool {
        self.forbidden_by.is_none() && self.names().any(|name| name == built_in.name)
    }

    pub(super) fn named(&self, wanted: &str) -> Result<Option<Arc<Flavor>>, String> {
        let found = self
            .files
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(wanted.trim()));
        match (found, &self.forbidden_by) {
            (None, _) => Ok(None),
            (Some((name, path)), None) => load_manifest(name, path).map(Some),
            (Some((_, path)), Some(place)) => Err(format!(
                "{} is not used, since {place} sets `no_manifests`",
                path.display()
            )),
        }
    }

    /// Those that may be used.
    pub(crate) fn all(&self) -> Result<Vec<Arc<Flavor>>, String> {
        if self.forbidden_by.is_some() {
            return Ok(Vec::new());
        }
        self.files
            .iter()
            .map(|(name, path)| load_manifest(name, path))
            .collect()
    }

    /// A manifest that would never be the one meant by its name must not lie there unnoticed.
    fn check_names(&self) -> Result<(), String> {
        for (index, (name, path)) in self.files.iter().enumerate() {
            let is_taken = self.files[..index]
                .iter()
                .any(|(earlier, _)| earlier == name);
            if is_taken || flavor::named(name).is_ok_and(|flavor| flavor.owns_name()) {
                let name = text::code(name);
                return Err(format!(
                    "{}: there is an agent named {name} already; rename the file",
                    path.display()
                ));
            }
        }
        Ok(())
    }
}

fn list(folder: &Path) -> std::io::Result<Vec<(String, PathBuf)>> {
    let entries = match folder.read_dir() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        entries => entries?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let entry = entry?;
        let file = entry.file_name().to_string_lossy().to_lowercase();
        // Emacs locks a file with a hidden twin, and macOS copies one with another.
        if let Some(name) = file.strip_suffix(".toml")
            && !file.starts_with('.')
        {
            files.push((name.to_owned(), entry.path()));
        }
    }
    files.sort();
    Ok(files)
}

pub(crate) fn load_manifest(name: &str, path: &Path) -> Result<Arc<Flavor>, String> {
    let text = read_text(path)?
        .ok_or_else(|| format!("{} does not exist, or is a link to nothing", path.display()))?;
    let origin = Origin::new(path, &text);
    let flavor = Flavor::parse(name, &text).map_err(|error| {
        format!(
            "{}: {}",
            origin.at(error.offset()),
            in_users_words(&error.to_string(), |_| None)
        )
    })?;
    acp::check_examples(&flavor)
        .map_err(|failure| format!("{}: {failure}", origin.at(failure.offset)))?;
    Ok(Arc::new(flavor))
}
