//! What a confined command sees of the disk, as a list of mounts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::fittings::Fittings;
use super::protocol::Mount;
use super::survey::Guarded;
use crate::disk;
use crate::flavor::PROFILES_FOLDER;
use crate::policy::{Boundary, Fence, Guard, is_within};

/// Each costs up to a millisecond at every start.
const MAX_MOUNTS: usize = 600;

/// Below the home folder, and the variables that name others. Tools write there as they read.
const CACHES: [&str; 8] = [
    ".cache", ".cargo", ".npm", ".gradle", ".m2", ".nuget", ".bun", "go/pkg",
];
const CACHE_VARIABLES: [&str; 6] = [
    "XDG_CACHE_HOME",
    "CARGO_HOME",
    "GOCACHE",
    "GOMODCACHE",
    "npm_config_cache",
    "GRADLE_USER_HOME",
];

/// Below a root. Tests build there.
const BUILD_FOLDERS: [&str; 4] = ["target", "node_modules", "build", "_build"];

/// Secrets that the system hands to a user's programs.
const SYSTEM_SECRETS: [&str; 2] = ["/run/user", "/run/secrets"];

#[derive(Default)]
struct MountTable(BTreeMap<PathBuf, Mount>);

pub(super) fn mounts(
    boundary: Boundary,
    fence: &Fence,
    guarded: &Guarded,
    fittings: &Fittings,
    env: &BTreeMap<String, String>,
) -> Result<Vec<(PathBuf, Mount)>, String> {
    let writes = boundary == Boundary::Workspace;
    let premises = &fittings.premises;
    let home = &fence.landmarks.home;
    let mut layout = MountTable::default();

    let agents = premises
        .recipe
        .temporary
        .as_ref()
        .and_then(|name| env.get(name))
        .map(Path::new);
    let temporary = [Path::new("/tmp")]
        .into_iter()
        .chain(fence.landmarks.temporary.as_deref())
        .chain(agents.filter(|it| it.is_absolute() && *it != home));
    for folder in temporary.filter_map(|folder| folder.canonicalize().ok()) {
        layout.set(
            &folder,
            if writes {
                Mount::Writable
            } else {
                Mount::Temporary
            },
        );
        let patterns = premises.recipe.kept_in_temporary.iter();
        for name in patterns.flat_map(|pattern| disk::expand(&folder, pattern).unwrap_or_default())
        {
            let kept = folder.join(name);
            if kept.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                layout.set(&kept, Mount::ReadOnly);
            }
        }
        // A folder there that holds a home or a workspace is not scratch.
        for lasting in fence.roots.iter().chain(&fence.checkouts).chain([home]) {
            let holder = lasting.ancestors().find(|it| it.parent() == Some(&folder));
            holder
                .into_iter()
                .for_each(|holder| layout.set(holder, Mount::ReadOnly));
        }
    }
    let named = CACHE_VARIABLES
        .iter()
        .filter_map(|name| env.get(*name))
        .map(PathBuf::from);
    let caches = CACHES
        .iter()
        .map(|name| home.join(name))
        .chain(named.filter(|it| it.is_absolute()));
    let is_in_workspace = |path: &Path| is_within(path, &fence.roots);
    for cache in caches.filter_map(|cache| cache.canonicalize().ok()) {
        if !is_in_workspace(&cache) && cache.is_dir() {
            layout.set(&cache, Mount::Throwaway);
        }
    }
    for root in &fence.roots {
        layout.set(
            root,
            if writes {
                Mount::Writable
            } else {
                Mount::ReadOnly
            },
        );
        let built = BUILD_FOLDERS.iter().map(|name| root.join(name));
        for folder in
            built.filter(|it| !writes && it.symlink_metadata().is_ok_and(|it| it.is_dir()))
        {
            layout.set(&folder, Mount::Throwaway);
        }
    }

    let found = guarded
        .iter()
        .map(|(path, spot)| (path.clone(), spot.guard));
    // These run unconfined, wherever they lie.
    let programs = [&fittings.gate, &fittings.bwrap, &fittings.real_shell]
        .into_iter()
        .map(|path| (path.clone(), Guard::Fixed));
    let secrets = SYSTEM_SECRETS
        .iter()
        .map(PathBuf::from)
        .chain([premises.state.clone()])
        .map(|path| (path, Guard::Blank));
    let mut guards = BTreeMap::new();
    for (path, guard) in found.chain(fence.standing()).chain(programs).chain(secrets) {
        // A link is guarded where it leads, but never opens anything there.
        let real = path
            .canonicalize()
            .ok()
            .filter(|real| guard != Guard::Open || *real == path);
        let is_around_workspace = |real: &PathBuf| {
            guard == Guard::Blank && fence.roots.iter().any(|root| root.starts_with(real))
        };
        if let Some(real) =
            real.filter(|real| !is_around_workspace(real) || *real == premises.state)
        {
            let strictest = guards.entry(real).or_insert(guard);
            *strictest = guard.max(*strictest);
        }
    }
    for (path, guard) in guards {
        match (guard, layout.at(&path)) {
            (_, Mount::Blank | Mount::Sealed) => {}
            (Guard::Open, Mount::ReadOnly) if writes && is_in_workspace(&path) => {
                layout.set(&path, Mount::Writable)
            }
            (Guard::Fixed, Mount::Writable) => layout.close(&path, Mount::ReadOnly),
            (Guard::Blank, _) => layout.close(&path, Mount::Blank),
            (Guard::Hidden, _) => layout.close(&path, Mount::Sealed),
            (Guard::Open | Guard::Fixed, _) => {}
        }
    }
    if let Ok(shown) = premises.folder.join(PROFILES_FOLDER).canonicalize() {
        layout.set(&shown, Mount::ReadOnly);
    }
    if let Some(path) = layout.0.keys().find(|path| path.to_str().is_none()) {
        return Err(format!(
            "the name of {path:?}, which must be guarded, is not UTF-8"
        ));
    }
    if layout.0.len() > MAX_MOUNTS {
        return Err(format!(
            "more than {MAX_MOUNTS} files and folders would have to be guarded"
        ));
    }
    Ok(layout.0.into_iter().collect())
}

impl MountTable {
    fn set(&mut self, path: &Path, mount: Mount) {
        self.0.insert(path.to_owned(), mount);
    }

    fn at(&self, path: &Path) -> Mount {
        let nearest = path.ancestors().find_map(|above| self.0.get(above));
        nearest.copied().unwrap_or(Mount::ReadOnly)
    }

    /// A mount cannot be renamed, so each writable folder above it becomes one. Otherwise it could
    /// be moved away with its folder, and another file put in its place.
    fn close(&mut self, path: &Path, mount: Mount) {
        for above in path.ancestors().skip(1) {
            if self.at(above) == Mount::Writable {
                self.set(above, Mount::Writable);
            }
        }
        if mount != Mount::ReadOnly {
            self.0.retain(|other, _| !other.starts_with(path));
        }
        self.set(path, mount);
    }
}
