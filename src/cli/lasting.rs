//! Paths for an editor's settings that outlast the way in which this program was started.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::out::{self, BOLD};
use crate::disk;
use crate::platform::{Places, variable};

/// This program, or else a copy of it.
pub(super) fn program(places: &Places) -> Result<PathBuf, String> {
    let own = env::current_exe().map_err(|error| format!("cannot find this program: {error}"))?;
    if !is_fleeting(&own) {
        return Ok(own);
    }
    let copy = places.data.join(own.file_name().unwrap_or_default());
    disk::replace(&copy, |new| fs::copy(&own, new).map(drop))
        .map_err(|error| format!("cannot copy this program to {}: {error}", copy.display()))?;
    out::note(format!(
        "{} npm may remove this program, so the editor gets a copy. Run `setup` again after an \
         upgrade.\n",
        out::styled(BOLD, "Copied:")
    ));
    Ok(copy)
}

/// npx's cache and a project keep their `node_modules` beside a `package.json`. A global install
/// does not, and is upgraded in place.
fn is_fleeting(program: &Path) -> bool {
    let mut folders = program.ancestors();
    folders.any(|folder| {
        folder.ends_with("node_modules") && folder.with_file_name("package.json").exists()
    })
}

/// The folders of `PATH`, less those that npm has put there for this one run.
pub(super) fn path_folders() -> impl Iterator<Item = PathBuf> {
    let is_under_npm = variable("npm_execpath").is_some();
    let is_npms = |folder: &PathBuf| {
        folder.ends_with("node_modules/.bin") || folder.ends_with("node-gyp-bin")
    };
    let folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders
        .into_iter()
        .filter(move |folder| !(is_under_npm && is_npms(folder)))
}
